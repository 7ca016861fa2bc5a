"""An output that is a folder of Parquet parts, which the workers write themselves."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import dale
from dale_dask.chains import Link
from dale_dask.errors import PieceError
from dale_dask.moves import Moves
from dale_dask.parcels import Result
from dale_dask.spread import Spread
from dale_dask.task import Task

SUFFIX = ".parquet"


class FolderExport:
    """An exporter's step, run on each part. The parts' names sort in the order of the rows."""

    def __init__(self, moves: Moves, link: Link, spread: Spread, files: dale.FileRegistry, name: str) -> None:
        self._moves, self._link, self._spread, self._files, self._name = moves, link, spread, files, name
        if link.params.get("format") not in (None, "parquet"):
            raise dale.InvalidParamsError("A folder holds Parquet parts. Leave out format, or give a file.")

    def estimate(self) -> None:
        return None

    def run(self) -> dale.PrimitiveOutput:
        spread = self._moves.ordered(self._spread)
        with self._files.write_folder(self._name) as folder:
            write = partial(_write_part, folder, max(len(str(len(spread.parts))), 5))
            try:
                done = self._moves.passes.over(spread, write, link=self._link)
            except PieceError as failure:
                raise failure.located() from None
            if len(list(folder.iterdir())) != len(spread.parts):
                raise dale.ExportError("The workers do not write to the folder that the driver sees.")
        return dale.PrimitiveOutput(result=_together([report.result for report in done.reports]))


def _write_part(folder: Path, digits: int, task: Task, tables: Sequence[dale.Table]) -> Result:
    result = Result()
    tables[0].rows.build()
    result.report.result = task.step.export(tables[0], folder / f"part-{task.numbers[0]:0{digits}}{SUFFIX}")
    return result


def _together(results: Sequence[Any]) -> Any:
    """The first part's result, with its counts added up."""
    if not isinstance(results[0], Mapping):
        return results[0]
    counts = [key for key, value in results[0].items() if type(value) is int]
    return {
        **results[0],
        **{key: sum(each[key] for each in results) for key in counts},
        "parts": len(results),
    }
