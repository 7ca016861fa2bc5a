"""What `join` takes."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

import dale
from dale_table.sides import Match


class JoinKey(dale.Params):
    left: Annotated[dale.FieldOrValue, dale.FieldOf("left_handle")]
    right: Annotated[dale.FieldOrValue, dale.FieldOf("right_handle")]

    @model_validator(mode="before")
    @classmethod
    def _one_name_for_both(cls, raw: Any) -> Any:
        both = isinstance(raw, str) or (isinstance(raw, dict) and ("fn" in raw or "case" in raw))
        if isinstance(raw, list) and len(raw) == 2:
            return dict(zip(("left", "right"), raw, strict=True))
        return {"left": raw, "right": raw} if both else raw


class JoinParams(dale.NewHandleParams):
    left_handle: dale.ListHandle
    right_handle: dale.ListHandle
    on: list[JoinKey] = Field(description="each a shared name, or [left, right]; [] pairs all rows")
    how: Literal["inner", "left", "full", "semi", "anti"] = "inner"
    where: Annotated[dale.Predicate | None, dale.FieldOf(None)] = Field(
        None, description="a further test of each pair, on the joined names"
    )
    best: Annotated[list[dale.SortKey], dale.FieldOf(None)] = Field(
        [], description="keep each left row's first match in this order"
    )
    expect: Literal["one_to_one", "many_to_one", "one_to_many", "many_to_many"] | None = None
    match: Match | None = None
    suffix: dale.NewField = Field("_right", description="for right fields whose name is taken")

    @model_validator(mode="after")
    def _check_best(self) -> Self:
        if self.best and self.how in ("semi", "anti"):
            raise ValueError(f"'{self.how}' adds no right fields, so leave out 'best'")
        return self
