"""Rows as they are kept and moved between workers."""

import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pickle import PickleBuffer
from typing import Any, Literal, SupportsIndex

import polars as pl

import dale

# A longer column is seldom a small slice of another, and takes time to copy.
_FEW_ROWS = 100_000


class Parcel:
    """A frame that is compressed only when Dask sends it or spills it."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame = frame

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Callable[[bytes], "Parcel"], tuple[object]]:
        data = _packed(self.frame, "lz4")
        # Dask sends a buffer as it is, where it would copy bytes.
        return _unpacked, (PickleBuffer(data) if int(protocol) >= 5 else data,)


def _packed(frame: pl.DataFrame, compression: Literal["lz4", "uncompressed"]) -> bytes:
    buffer = io.BytesIO()
    frame.write_ipc(buffer, compression=compression, compat_level=pl.CompatLevel.newest())
    return buffer.getvalue()


def _unpacked(data: bytes) -> Parcel:
    return Parcel(pl.read_ipc(bytes(data)))


def _copied(values: pl.Series) -> pl.Series:
    """The values in memory of their own. A slice or a pick of text keeps its whole source alive unseen."""
    if values.dtype.is_nested() or values.dtype == pl.Binary:
        return pl.read_ipc(_packed(values.to_frame(), "uncompressed")).to_series()
    if values.dtype == pl.String:
        return values + ""
    return values if len(values) > _FEW_ROWS else values.head(1).append(values.slice(1)).rechunk()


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


@dataclass(frozen=True)
class Said:
    """What a step said of its result, and how many remarks it offered."""

    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    remarks: int = field(default=0, compare=False)
    decisions: Mapping[str, Any] = field(default_factory=dict, compare=False)

    @classmethod
    def of(cls, table: dale.Table) -> "Said":
        return cls(table.notes, table.warnings, len(table.remarks), table.decisions)


@dataclass
class Report:
    """What the driver hears of a task. It holds no rows, except those in an error.

    Attributes:
        rows: For each parcel, its rows. `sizes` has their bytes.
        widths: The bytes of each field, in all.
        span: One more than the greatest place.
        ties: The most rows that share a place.
        met: Each rule that was met, under its step's number, and whether a row was suspect.
        refused: Whether the piece was over its share of the gate, and so was not made.
        result: What the action has to tell, such as what an exporter said of the part that it wrote.
    """

    rows: list[int] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)
    widths: dict[str, int] = field(default_factory=dict)
    schema: dict[str, pl.DataType] | None = None
    span: int = 0
    ties: int = 1
    met: dict[tuple[int, dale.Rule], bool] = field(default_factory=dict)
    estimates: list[dale.CostEstimate] = field(default_factory=list)
    said: Said = field(default_factory=Said)
    refused: bool = False
    fault: Fault | None = None
    result: Any = None


@dataclass
class Result:
    """What a task leaves on its worker."""

    parcels: list[Parcel] = field(default_factory=list)
    report: Report = field(default_factory=Report)

    def __sizeof__(self) -> int:
        return 1000 + sum(self.report.sizes)

    def frame(self, position: int = 0) -> pl.DataFrame:
        return self.parcels[position].frame

    def add(self, frame: pl.DataFrame, size: int | None = None) -> "Result":
        self.parcels.append(Parcel(pl.DataFrame(list(map(_copied, frame))) if frame.width else frame))
        self.report.rows.append(frame.height)
        self.report.sizes.append(dale.size_of(frame) if size is None else size)
        return self


def report_of(result: Result) -> Report:
    return result.report


def some_of(result: Result, start: int, stop: int) -> Result:
    return Result(result.parcels[start:stop], Report(sizes=result.report.sizes[start:stop]))


def holding(parcel: Parcel) -> Result:
    """Rows from the driver. As a task, unlike scattered data, they outlive the worker that has them."""
    return Result([parcel], Report(sizes=[dale.size_of(parcel.frame)]))
