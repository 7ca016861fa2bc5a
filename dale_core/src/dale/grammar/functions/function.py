"""One entry in the function table."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True)
class Function:
    """`apply` takes one full-length `Column` per argument, and gives the result's values."""

    name: str
    parameters: tuple[str, ...]
    apply: Callable[..., pl.Series]

    def check_count(self, count: int) -> None:
        if count != len(self.parameters):
            raise ValueError(f"the call is {self.name}({', '.join(self.parameters)})")
