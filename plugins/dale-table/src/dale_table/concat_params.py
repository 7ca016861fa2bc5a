"""What `concat` takes."""

from typing import Literal

from pydantic import Field

import dale


class ConcatParams(dale.NewHandleParams):
    handles: list[dale.ListHandle] = Field(min_length=1, max_length=1000)
    source_field: dale.NewField | None = Field(None, description="a new field for each row's handle name")
    rename: dict[str, dale.NewField] = Field({}, description="old name: new name, in any list")
    keep_apart: bool = Field(False, description="similar names or codes are different ones")
    types: dict[str, Literal["text", "number", "time", "duration", "mixed"]] = Field({})
    currency_field: dale.NewField | None = Field(None, description="a new field for each row's currency")
