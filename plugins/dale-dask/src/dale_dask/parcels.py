"""Rows as they are kept and moved between workers."""

import io
from dataclasses import dataclass, field
from typing import Any

import polars as pl

import dale


def pack(frame: pl.DataFrame) -> bytes:
    """A frame as compressed bytes. Dask can weigh those, while a slice hides what it keeps alive."""
    buffer = io.BytesIO()
    frame.write_ipc(buffer, compression="lz4", compat_level=pl.CompatLevel.oldest())
    return buffer.getvalue()


def unpack(parcel: bytes) -> pl.DataFrame:
    return pl.read_ipc(io.BytesIO(parcel))


@dataclass(frozen=True)
class Fault:
    """A step's error in one piece.

    Attributes:
        error: `None` if a file could not be read.
        side: The input that was being read.
        link: The position, in that input's chain, of the step at fault, unless that is the job's own.
        places: For each row that the error names, its input and its place there.
    """

    error: dale.DaleError | None
    side: int = 0
    link: int | None = None
    places: tuple[tuple[int, int], ...] = ()


@dataclass
class Report:
    """What the driver hears of a task. It holds no rows, except those in an error.

    Attributes:
        rows: For each parcel, its rows. `sizes` has their bytes in memory, and `packed` those of the parcel.
        widths: The bytes of each field, in all.
        span: One more than the greatest place.
        ties: The most rows that share a place.
        met: Each rule that was met, under its step's number, and whether a row was suspect.
        refused: Whether the piece was over its share of the gate, and so was not made.
        result: What an exporter said of the part that it wrote.
    """

    rows: list[int] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)
    packed: list[int] = field(default_factory=list)
    widths: dict[str, int] = field(default_factory=dict)
    schema: dict[str, pl.DataType] | None = None
    span: int = 0
    ties: int = 1
    met: dict[tuple[int, dale.Rule], bool] = field(default_factory=dict)
    estimates: list[dale.CostEstimate] = field(default_factory=list)
    refused: bool = False
    fault: Fault | None = None
    result: Any = None


@dataclass
class Result:
    """What a task leaves on its worker."""

    parcels: list[bytes] = field(default_factory=list)
    report: Report = field(default_factory=Report)

    def __sizeof__(self) -> int:
        return 1000 + sum(map(len, self.parcels))

    def add(self, frame: pl.DataFrame, size: int | None = None) -> "Result":
        self.parcels.append(pack(frame))
        self.report.rows.append(frame.height)
        self.report.sizes.append(dale.size_of(frame) if size is None else size)
        self.report.packed.append(len(self.parcels[-1]))
        return self


def report_of(result: Result) -> Report:
    return result.report


def some_of(result: Result, start: int, stop: int) -> Result:
    return Result(result.parcels[start:stop])


def holding(parcel: bytes) -> Result:
    """Rows from the driver. As a task, unlike scattered data, they outlive the worker that has them."""
    return Result([parcel])
