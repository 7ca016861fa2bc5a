"""A checked call and its outcome, as hooks see them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from dale.errors import DaleError, InvalidParamsError, quote
from dale.grammar.records import Record
from dale.grammar.vocabulary import speaking
from dale.primitives.handles import HandleMeta
from dale.primitives.references import References, find_references
from dale.primitives.spec import Primitive, PrimitiveOutput
from dale.primitives.validation import check_raw, validate


@dataclass(frozen=True)
class Call:
    """A primitive with valid parameters. `inputs` describes the handles that they name, once checked."""

    primitive: Primitive
    params: BaseModel
    references: References
    inputs: tuple[HandleMeta, ...] = ()
    make_receipt: Callable[[], dict[str, Any]] = field(default=dict, repr=False, compare=False)

    @property
    def receipt(self) -> dict[str, Any]:
        """The run's receipt so far, as the log has it. Files are digested only if this is read."""
        return self.make_receipt()

    @property
    def new_handle(self) -> str | None:
        """The name of the handle that the call creates."""
        return getattr(self.params, "name", None) if self.primitive.creates_handle else None


@dataclass(frozen=True)
class Outcome:
    """How a call ended: with an `output` (done, or refused by the gate) or with an `error`."""

    seconds: float
    output: PrimitiveOutput | None = None
    error: DaleError | None = None


def parse_call(spec: Primitive, params: Mapping[str, Any], records: Mapping[str, Record]) -> Call:
    """Validate raw parameters, and find what they name. No data is needed for this."""
    if "confirm" in params:
        raise InvalidParamsError(
            "A step cannot hold 'confirm': only the host opens the cost gate. Remove it."
        )
    check_raw(params)
    for old in spec.renamed.keys() & params.keys():
        if spec.renamed[old] in params:
            raise InvalidParamsError(
                f"{quote(old)} is the old name of {quote(spec.renamed[old])}. Give only one."
            )
    with speaking(records):
        parsed = validate(
            spec.param_schema, {spec.renamed.get(key, key): value for key, value in params.items()}
        )
    return Call(spec, parsed, find_references(parsed))
