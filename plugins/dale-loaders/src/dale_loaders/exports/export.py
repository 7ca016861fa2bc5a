"""Writing a handle to a registered output."""

import gzip
from contextlib import AbstractContextManager, nullcontext
from pathlib import PurePath
from typing import IO, Any, Literal, cast

import dale
from dale_loaders.exports.delimited import write_csv
from dale_loaders.exports.json_text import write_json, write_jsonl
from dale_loaders.exports.parquet import write_parquet

_TEXT_FORMATS = {".csv": "csv", ".tsv": "csv", ".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_FORMATS = _TEXT_FORMATS | {".parquet": "parquet", ".pq": "parquet", ".xlsx": "xlsx"}


class ExportHandleParams(dale.Params):
    handle: dale.Handle
    destination: dale.OutputFile
    format: Literal["csv", "json", "jsonl", "parquet", "xlsx"] | None = None


@dale.primitive(
    "export_handle",
    ExportHandleParams,
    writes=(*_FORMATS, *(f"{suffix}.gz" for suffix in _TEXT_FORMATS)),
    keywords="write save output deliver file csv json excel spreadsheet parquet",
    example=dale.Example(
        data={"late": [{"order": 7, "days": 3}]},
        outputs=("report.csv",),
        params={"handle": "late", "destination": "report"},
        gives={"handle": "late", "destination": "report", "format": "csv", "rows": 1, "bytes": 15},
    ),
)
def export_handle(registry: dale.DataRegistry, params: ExportHandleParams) -> dale.PrimitiveOutput:
    """Write a handle to an output file; the format defaults from its suffix.

    The old file stays whole until the new one is complete. When there are any, the result also gives
    `escaped_formulas`, the cells kept as text that a spreadsheet would have run, and `written_as_text`,
    the fields that no type of Excel's holds exactly.
    """
    table, output = registry.data(params.handle), registry.files.output(params.destination)
    suffixes = [found for name in (params.destination, output.path.name) if (found := _suffix(name))]
    if not params.format and not suffixes:
        raise dale.InvalidParamsError(
            f"No suffix tells the format of {dale.quote(params.destination)}. "
            "Set format to csv, json, jsonl, parquet or xlsx."
        )
    chosen = params.format or _FORMATS[suffixes[0]]
    if table.height and not table.names and chosen not in ("json", "jsonl"):
        raise dale.ExportError(f"The rows of {dale.quote(params.handle)} have no fields. Use JSON.")
    with registry.files.write(params.destination) as file:
        with _compressing(file, output.path.suffix.lower() == ".gz") as stream:
            remarks = _write(table, stream, chosen, ".tsv" in suffixes, output.escape_formulas)
        size = file.tell()
    result = {"handle": params.handle, "destination": params.destination, "format": chosen}
    remarks = {name: remark for name, remark in remarks.items() if remark}
    return dale.PrimitiveOutput(result={**result, "rows": table.height, "bytes": size, **remarks})


def _suffix(name: str) -> str | None:
    suffix = PurePath(name.lower().removesuffix(".gz")).suffix
    return suffix if suffix in _FORMATS else None


def _compressing(file: IO[bytes], compress: bool) -> AbstractContextManager[IO[bytes]]:
    if not compress:
        return nullcontext(file)
    # With no name and no time, the same rows give the same bytes.
    return cast(IO[bytes], gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0))


def _write(table: dale.Table, file: IO[bytes], chosen: str, tabs: bool, escape: bool) -> dict[str, Any]:
    if chosen == "csv":
        return write_csv(table, file, separator="\t" if tabs else ",", escape=escape)
    if chosen == "xlsx":
        from dale_loaders.exports.workbook import write_xlsx

        return write_xlsx(table, file, escape=escape)
    {"json": write_json, "jsonl": write_jsonl, "parquet": write_parquet}[chosen](table, file)
    return {}
