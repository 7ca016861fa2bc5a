"""What `window_compute` takes, and which parameters go with which `fn`."""

from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

import dale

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
    group_by: list[dale.FieldName] = Field(default_factory=list)
    order_by: list[dale.SortKey] = Field(default_factory=list)
    fn: Literal["row_number", "rank", "dense_rank", "lag", "lead", dale.MeasureName]
    field: dale.FieldName | None = None
    frame: Frame | None = Field(
        None, description="for a measure; rows and range end at this row; range is in seconds for times"
    )
    offset: int | None = Field(None, ge=0, description="for lag and lead; 1 if not given")
    where: dale.Predicate | None = None
    q: float | None = Field(None, ge=0, le=1)
    with_: dale.FieldName | None = None
    as_: dale.NewField

    @property
    def measure(self) -> dale.Measure:
        shared = {name: getattr(self, name) for name in ("fn", "field", "where", "with_", "as_")}
        return dale.Measure.model_construct(**shared, options={} if self.q is None else {"q": self.q})

    @property
    def chosen_frame(self) -> Frame:
        # An order means nothing to a sum of the whole group, so a step that gives one wants it running.
        return self.frame or ("running" if self.order_by and self.fn not in ORDERED_MEASURES else "all")

    @model_validator(mode="after")
    def _check_parts(self) -> Self:
        unwanted = {"offset"}
        if self.fn in RANKS + SHIFTS:
            unwanted = {"frame", "where", "q", "with_"} | ({"field", "offset"} if self.fn in RANKS else set())
        else:
            self.measure.check_parts()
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
