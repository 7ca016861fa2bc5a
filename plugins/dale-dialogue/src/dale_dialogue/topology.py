"""The routing table of a composite."""

from collections.abc import Iterable
from typing import Any

from dale_dialogue.messages import EgressMessage, IngressMessage, Message, MessageTypes
from dale_dialogue.processor import Processor


class Topology:
    """Says which processor gets each type of message. Wiring that cannot work is a `ValueError`.

    Attributes:
        entries: The types that a run starts with.
        exits: The types that a run ends with.
    """

    def __init__(self, processors: Iterable[Processor[Any, Any]]) -> None:
        self.processors = tuple(processors)
        self.routes: dict[type[Message], Processor[Any, Any]] = {}
        for processor in self.processors:
            for kind in processor.input_types:
                if kind in self.routes:
                    rivals = f"{self.routes[kind].name} and {processor.name}"
                    raise ValueError(f"{rivals} both take {kind.__name__}. Give each type one processor.")
                self.routes[kind] = processor
        self.exits = self._find_exits()
        self.entries = self._find_entries()

    def handler(self, kind: type[Message]) -> Processor[Any, Any] | None:
        """The processor for this type, or else for its nearest base class."""
        if kind in self.routes:
            return self.routes[kind]
        # A processor for every `Message` must not catch the one that ends the run.
        root = EgressMessage if issubclass(kind, EgressMessage) else Message
        bases = (base for base in kind.__mro__ if base in self.routes and issubclass(base, root))
        return next((self.routes[base] for base in bases), None)

    def to_mermaid(self) -> str:
        """The routes as a Mermaid flowchart."""
        nodes = {id(processor): f"p{place}" for place, processor in enumerate(self.processors)}
        edges = [("ingress", kind) for kind in self.entries]
        edges += [(nodes[id(source)], kind) for source in self.processors for kind in source.output_types]
        lines = ["flowchart LR", "ingress([in])", "egress([out])"]
        lines += [f"{nodes[id(processor)]}[{_label(processor.name)}]" for processor in self.processors]
        for source, kind in edges:
            lines.append(
                f"{source} -->|{_label(kind.__name__)}| {nodes.get(id(self.handler(kind)), 'egress')}"
            )
        return "\n    ".join(lines)

    def _find_exits(self) -> MessageTypes:
        unhandled = {
            kind: source
            for source in self.processors
            for kind in source.output_types
            if not self.handler(kind)
        }
        for kind, source in unhandled.items():
            if not issubclass(kind, EgressMessage):
                raise ValueError(f"{source.name} produces {kind.__name__}, which no processor takes.")
        if not unhandled:
            raise ValueError("No processor produces an EgressMessage that would end the run.")
        return tuple(unhandled)

    def _find_entries(self) -> MessageTypes:
        inner = {
            base
            for source in self.processors
            for kind in source.output_types
            for base in kind.__mro__
            if base in self.routes and self.routes[base] is self.handler(kind) is not source
        }
        entries = [kind for kind in self.routes if issubclass(kind, IngressMessage) or kind not in inner]
        return tuple(entries or self.routes)


def _label(text: str) -> str:
    escaped = "".join(letter if letter.isalnum() or letter in " _" else f"#{ord(letter)};" for letter in text)
    return f'"{escaped}"'
