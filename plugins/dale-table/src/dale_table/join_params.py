"""What `join` takes."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

import dale


class JoinKey(dale.Params):
    left: Annotated[dale.FieldName, dale.FieldOf("left_handle")]
    right: Annotated[dale.FieldName, dale.FieldOf("right_handle")]

    @model_validator(mode="before")
    @classmethod
    def _one_name_for_both(cls, raw: Any) -> Any:
        return {"left": raw, "right": raw} if isinstance(raw, str) else raw


class JoinParams(dale.NewHandleParams):
    left_handle: dale.ListHandle
    right_handle: dale.ListHandle
    on: list[JoinKey] = Field(description="equal fields; [] pairs every row with every row")
    how: Literal["inner", "left", "full", "semi", "anti"] = "inner"
    where: Annotated[dale.Predicate | None, dale.FieldOf(None)] = Field(
        None, description="a further test of each pair, on the joined names"
    )
    best: Annotated[list[dale.SortKey], dale.FieldOf(None)] = Field(
        [], description="keep each left row's first match in this order"
    )
    suffix: dale.NewField = Field("_right", description="for right fields whose name is taken")

    @model_validator(mode="after")
    def _check_best(self) -> Self:
        if self.best and self.how in ("semi", "anti"):
            raise ValueError(f"'{self.how}' adds no right fields, so leave out 'best'")
        return self
