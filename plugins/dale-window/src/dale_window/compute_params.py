"""What `window_compute` takes, and which parameters go with which `fn`."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Discriminator, Field, Tag, ValidationError, model_validator
from pydantic.json_schema import SkipJsonSchema

import dale
from dale_window.arrangement import in_groups

RANKS = ("row_number", "rank", "dense_rank")
SHIFTS = ("lag", "lead")
ORDERED_MEASURES = ("first", "last", "list")


class Rows(dale.Params):
    rows: int = Field(ge=1)


class Range(dale.Params):
    range: float = Field(gt=0)


def _frame_shape(raw: Any) -> str | None:
    if isinstance(raw, str):
        return "<word>"
    keys = dict(raw) if isinstance(raw, dict | Rows | Range) else {}
    return next((f"<{key}>" for key in ("rows", "range") if key in keys), None)


Frame = Annotated[
    Annotated[Literal["all", "running"], Tag("<word>")]
    | Annotated[Rows, Tag("<rows>")]
    | Annotated[Range, Tag("<range>")],
    Discriminator(
        _frame_shape,
        custom_error_type="frame",
        custom_error_message='expected "all", "running", {"rows": N} or {"range": W}',
    ),
]


class WindowComputeParams(dale.NewHandleParams):
    handle: dale.ListHandle
    group_by: list[dale.FieldOrValue] = Field(default_factory=list)
    order_by: list[dale.SortKey] = Field(default_factory=list)
    fn: str = Field(description=f"{', '.join(RANKS + SHIFTS)} or a measure")
    field: dale.FieldOrValue | None = None
    frame: Frame | None = Field(
        None, description="for a measure; rows and range end at this row; range is in seconds for times"
    )
    offset: int | None = Field(None, ge=0, description="for lag and lead; 1 if not given")
    where: dale.Predicate | None = None
    q: float | None = Field(None, ge=0, le=1)
    with_: dale.FieldOrValue | None = None
    collate: dale.Collate | None = None
    as_: dale.NewField
    # A plan writes a measure's own options beside `fn`, and they are gathered here.
    options: SkipJsonSchema[dict[str, dale.Scalar]] = Field({})
    # Made from the parameters above. It is a field so that policies and locks see which measure is used.
    measure: SkipJsonSchema[dale.Measure | None] = Field(None, exclude=True)

    @property
    def chosen_frame(self) -> Frame:
        # An order means nothing to a sum of the whole group, so a step that gives one wants it running.
        return self.frame or ("running" if self.order_by and self.fn not in ORDERED_MEASURES else "all")

    @model_validator(mode="before")
    @classmethod
    def _gather_options(cls, raw: Any) -> Any:
        if not isinstance(raw, dict):
            return raw
        if raw.get("measure") is not None:
            raise ValueError("write the measure's 'fn' and 'field' in the step itself")
        record = dale.known_record(raw.get("fn"), dale.MeasureFunction)
        options = {name: raw[name] for name in (record.options if record else ()) if name in raw}
        rest = {name: item for name, item in raw.items() if name not in options}
        return {**rest, "options": options} if options else raw

    @model_validator(mode="after")
    def _check_parts(self) -> Self:
        unwanted = {"offset"}
        if self.fn in RANKS + SHIFTS:
            unwanted = {"frame", "where", "q", "with_", "collate"}
            unwanted |= {"field", "offset"} if self.fn in RANKS else set()
        else:
            object.__setattr__(self, "measure", self._measure())
        if self.fn in ("rank", "dense_rank") and not self.order_by:
            raise ValueError(f"'{self.fn}' needs 'order_by', to say what is ranked")
        for name in sorted(unwanted):
            if getattr(self, name) is not None:
                raise ValueError(f"'{self.fn}' takes no '{name.removesuffix('_')}'")
        if self.fn in SHIFTS and self.field is None:
            raise ValueError(f"'{self.fn}' needs a 'field'")
        if isinstance(self.frame, Range) and len(self.order_by) != 1:
            raise ValueError("a range frame needs exactly one key in 'order_by', of numbers or times")
        return self

    def _measure(self) -> dale.Measure:
        if not dale.known_record(self.fn, dale.MeasureFunction):
            choices = (*RANKS, *SHIFTS, *get_args(dale.MeasureName))
            raise ValueError(
                f"{dale.quote(self.fn)} is no rank, shift or measure. {dale.suggest(self.fn, choices)}"
            )
        shared = {name: getattr(self, name) for name in ("fn", "field", "where", "with_", "collate", "as_")}
        options = self.options if self.q is None else {**self.options, "q": self.q}
        try:
            return dale.Measure(**shared, options=options)
        except ValidationError as error:
            raise ValueError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None

    def in_words(self) -> str:
        """The step for a person who does not read JSON."""
        ordered = f", ordered by {dale.in_words(self.order_by)}" if self.order_by else ""
        if self.fn in RANKS:
            added = f"{self.as_} = {self.fn.replace('_', ' ')}"
        elif self.fn in SHIFTS:
            distance = 1 if self.offset is None else self.offset
            direction = "before" if self.fn == "lag" else "after"
            rows = f"{distance:,} row{'s' * (distance != 1)}"
            added = f"{self.as_} = {dale.in_words(self.field)} from {rows} {direction}"
        else:
            added = f"{dale.in_words(self.measure)} over {_frame_in_words(self.chosen_frame)}"
        return f"add {added}{in_groups(self.group_by)}{ordered}"


def _frame_in_words(frame: Frame) -> str:
    if isinstance(frame, Rows):
        return f"this row and the {frame.rows - 1:,} before it"
    if isinstance(frame, Range):
        return f"the rows less than {frame.range:,.15g} behind (seconds, for times)"
    return "all rows" if frame == "all" else "the rows so far"
