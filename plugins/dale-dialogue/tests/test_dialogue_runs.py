"""Tasks, interruption and observers."""

import asyncio
import contextlib
import gc
import weakref

import pytest

from dale_dialogue import (
    BaseObserver,
    Composite,
    EgressMessage,
    IngressMessage,
    Message,
    Processor,
    RunInterruptedError,
    TaskManager,
)


class Job(Message): ...


class Start(Processor[IngressMessage, Job]):
    async def _process(self, message):
        return Job(message.content)


class Work(Processor[Job, EgressMessage]):
    """Starts a background task, and then awaits the message's content."""

    async def _process(self, message):
        self.create_task(asyncio.Event().wait(), "background")
        return EgressMessage(await message.content())


class Diary(BaseObserver):
    def __init__(self):
        self.lines = []

    async def on_message_received(self, event):
        await asyncio.sleep(0)
        self.lines.append(f"{event.source_processor.name} got {event.source_message.name}")

    async def on_message_processed(self, event):
        self.lines.append(f"{event.source_processor.name} gave {event.processed_message.name}")

    async def on_message_error(self, event):
        self.lines.append(f"{event.source_processor.name} raised {type(event.exception).__name__}")


async def done():
    return "done"


async def fail():
    raise KeyError


async def begin(composite):
    """A run that has reached `Work`, and the event that lets it finish."""
    reached, release = asyncio.Event(), asyncio.Event()

    async def wait():
        reached.set()
        return await release.wait()

    run = asyncio.create_task(composite.process(IngressMessage(wait)))
    await reached.wait()
    return run, release


def other_tasks():
    return asyncio.all_tasks() - {asyncio.current_task()}


def test_a_manager_reaches_every_child_that_lacks_one():
    own = TaskManager()
    start, work = Start(task_manager=own), Work()
    outer = Composite([Composite([Composite([start, work])])])
    assert start.task_manager is own
    assert work.task_manager is outer.task_manager
    kept = Work()
    Composite([Start(), Composite([kept], task_manager=own)])
    assert kept.task_manager is own


def test_a_manager_tracks_cancels_and_forgets():
    async def main():
        manager = TaskManager()
        quick, slow, slower = (manager.create_task(asyncio.sleep(seconds)) for seconds in (0, 60, 90))
        await quick
        assert set(manager.current_tasks()) == {slow, slower}
        await manager.cancel_task(slow)
        assert manager.current_tasks() == [slower]
        await manager.cleanup()
        assert slow.cancelled() and slower.cancelled() and not other_tasks()

    asyncio.run(main())


@pytest.mark.parametrize("nested", [False, True])
def test_an_interrupted_run_says_so_and_leaves_no_task(nested):
    async def main():
        diary = Diary()
        composite = Composite([Start(), Composite([Work()]) if nested else Work()], observers=[diary])
        run, _ = await begin(composite)
        composite.interrupt()
        with pytest.raises(RunInterruptedError):
            await run
        assert not other_tasks()
        assert "Work raised CancelledError" in diary.lines
        assert diary.lines[-1] == "Composite raised RunInterruptedError"
        assert (await composite.process(IngressMessage(done))).content == "done"

    asyncio.run(main())


def test_a_processor_that_swallows_the_interruption_does_not_undo_it():
    async def stubborn():
        composite.interrupt()
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.sleep(60)

    composite = Composite([Start(), Work()])
    with pytest.raises(RunInterruptedError):
        asyncio.run(composite.process(IngressMessage(stubborn)))


def test_cancelling_one_caller_stays_a_cancellation_and_spares_other_runs():
    async def main():
        composite = Composite([Start(), Work()])
        (first, _), (second, release) = await begin(composite), await begin(composite)
        first.cancel()
        await asyncio.wait([first])
        assert first.cancelled()
        release.set()
        assert (await second).content is True
        assert [task.get_name() for task in other_tasks()] == ["background"]
        await composite.cleanup()
        assert not other_tasks()

    asyncio.run(main())


def test_a_failed_run_raises_its_own_error_and_leaves_no_task():
    async def main():
        with pytest.raises(KeyError):
            await Composite([Start(), Work()]).process(IngressMessage(fail))
        assert not other_tasks()

    asyncio.run(main())


@pytest.mark.parametrize("fault", [RuntimeError, asyncio.CancelledError])
def test_observers_hear_each_hop_once_in_order_whatever_another_raises(fault, caplog):
    class Broken(BaseObserver):
        async def on_message_received(self, event):
            raise fault

    diary = Diary()
    composite = Composite([Start(observers=[diary]), Work()], observers=[Broken(), diary])
    assert asyncio.run(composite.process(IngressMessage(done))).content == "done"
    assert diary.lines == [
        "Composite got IngressMessage",
        "Start got IngressMessage",
        "Start gave Job",
        "Work got Job",
        "Work gave EgressMessage",
        "Composite gave EgressMessage",
    ]
    assert "Broken.on_message_received failed" in caplog.text


def test_a_composite_keeps_no_message():
    class Echo(Processor[Job, EgressMessage]):
        async def _process(self, message):
            return EgressMessage(message.content)

    async def main():
        composite = Composite([Start(), Echo()], observers=[BaseObserver()])
        answers = [weakref.ref(await composite.process(IngressMessage(n))) for n in range(50)]
        await asyncio.sleep(0)
        gc.collect()
        assert not any(answer() for answer in answers)

    asyncio.run(main())
