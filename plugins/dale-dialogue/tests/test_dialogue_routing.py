"""Messages, declared types, and how a composite routes by them."""

import asyncio
import dataclasses
import os
import time
from typing import Generic, TypeVar, Union

import pytest

from dale_dialogue import (
    Composite,
    EgressMessage,
    IngressMessage,
    MaxHopsExceededError,
    Message,
    Processor,
    Topology,
)


class Order(IngressMessage): ...


class Count(Message): ...


class Receipt(EgressMessage): ...


class Parse(Processor[Order, Count]):
    async def _process(self, message):
        return Count(int(message.content))


class CountDown(Processor[Count, Count | Receipt]):
    async def _process(self, message):
        return Count(message.content - 1) if message.content else Receipt("zero")


class Shout(Processor[Receipt, EgressMessage]):
    async def _process(self, message):
        return EgressMessage(message.content.upper())


def run(processor, message):
    return asyncio.run(processor.process(message))


def test_a_message_is_immutable_and_identifies_itself():
    before = time.time_ns()
    first, second = Order("a"), Order("a")
    assert (first.content, first.name) == ("a", "Order")
    assert first.id != second.id
    assert before <= first.timestamp <= time.time_ns()
    for field in ("content", "id", "name", "timestamp"):
        with pytest.raises(AttributeError):
            setattr(first, field, 1)


def test_a_message_class_can_add_fields():
    @dataclasses.dataclass(frozen=True)
    class Rated(Message):
        stars: int

    assert Rated("film", 4).stars == 4


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_makes_other_ids():
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        os.write(writer, Message(1).id.encode())
        os._exit(0)
    os.waitpid(child, 0)
    assert os.read(reader, 100).decode() != Message(1).id


def test_types_are_read_through_unions_and_generic_bases():
    Given = TypeVar("Given", bound=Message)

    class Ending(Processor[Given, Union[Given, Receipt]], Generic[Given]):  # noqa: UP007
        async def _process(self, message):
            return message

    class Either(Ending[Order | Count]): ...

    class Child(Either): ...

    assert set(Child().input_types) == {Order, Count}
    assert set(Child().output_types) == {Order, Count, Receipt}
    with pytest.raises(TypeError, match=r"Ending must extend Processor\[In, Out\]"):
        Ending()


def test_an_undeclared_answer_names_its_processor():
    class Forgetful(Processor[Order, Receipt]):
        async def _process(self, message):
            pass

    with pytest.raises(TypeError, match="Forgetful returned NoneType, but declares Receipt"):
        run(Forgetful(), Order(1))


def test_a_run_may_take_exactly_max_hops():
    composite = Composite(processors=[Parse(), CountDown()], max_hops=5)
    assert run(composite, Order("3")).content == "zero"
    with pytest.raises(MaxHopsExceededError, match="after 5 hops, with a Count for CountDown"):
        run(composite, Order("4"))


def test_a_long_run_needs_no_stack():
    assert run(Composite([CountDown()], max_hops=20_000), Count(10_000)).content == "zero"


def test_a_subclass_goes_to_the_nearest_handler_but_a_catch_all_lets_the_run_end():
    class Rush(Order): ...

    class Anything(Processor[Message, Receipt]):
        async def _process(self, message):
            return Receipt(message.name)

    composite = Composite([Parse(), Anything()])
    assert run(composite, Rush("1")).content == "Count"
    assert run(composite, IngressMessage("1")).content == "IngressMessage"


@pytest.mark.parametrize("message", [Message(1), Receipt(1), "text"])
def test_a_message_that_nothing_takes_is_refused(message):
    with pytest.raises(TypeError, match=f"No processor in Composite takes {type(message).__name__}"):
        run(Composite([Parse(), CountDown()]), message)


def test_composites_nest_and_the_outer_one_may_carry_on():
    inner = Composite([Parse(), CountDown()])
    assert (inner.input_types, inner.output_types) == ((Order,), (Receipt,))
    assert run(Composite([inner]), Order("2")).content == "zero"
    assert run(Composite([inner, Shout()]), Order("2")).content == "ZERO"
    assert run(Composite([Parse(), Composite([CountDown()])]), Order("2")).content == "zero"


class Spin(Processor[Count, Count]):
    async def _process(self, message):
        return message


@pytest.mark.parametrize(
    ("processors", "complaint"),
    [
        ([Parse(), Shout()], "Parse produces Count, which no processor takes"),
        ([Parse(), Spin()], "No processor produces an EgressMessage"),
        ([], "No processor produces an EgressMessage"),
        ([CountDown(), Spin()], "CountDown and Spin both take Count"),
    ],
)
def test_bad_wiring_is_refused_at_construction(processors, complaint):
    with pytest.raises(ValueError, match=complaint):
        Composite(processors)


def test_a_topology_draws_itself_with_names_as_text():
    drawing = Topology([Parse(name='say "hi"'), CountDown()]).to_mermaid()
    assert [line.strip() for line in drawing.splitlines()] == [
        "flowchart LR",
        "ingress([in])",
        "egress([out])",
        'p0["say #34;hi#34;"]',
        'p1["CountDown"]',
        'ingress -->|"Order"| p0',
        'p0 -->|"Count"| p1',
        'p1 -->|"Count"| p1',
        'p1 -->|"Receipt"| egress',
    ]
