"""The parameters of a primitive that makes a handle, and the markers for handles and files."""

from dataclasses import dataclass
from typing import Annotated

from dale.data.table import Kind
from dale.grammar.model import Params


class NewHandleParams(Params):
    """Base for the parameters of a primitive that creates a handle."""

    name: str
    description: str = ""


@dataclass(frozen=True)
class HandleRef:
    """Marks a parameter as naming a live handle, of one of `kinds` if any are given."""

    kinds: tuple[Kind, ...] = ()
    releases: bool = False


@dataclass(frozen=True)
class FileRef:
    """Marks a parameter as naming a file that the host registered, to read or to write."""

    output: bool = False


Handle = Annotated[str, HandleRef()]
ListHandle = Annotated[str, HandleRef(("list",))]
DictHandle = Annotated[str, HandleRef(("dict",))]
SetHandle = Annotated[str, HandleRef(("set",))]
InputFile = Annotated[str, FileRef()]
OutputFile = Annotated[str, FileRef(output=True)]
