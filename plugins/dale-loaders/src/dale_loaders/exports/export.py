"""Writing a handle to a registered output."""

import gzip
from contextlib import AbstractContextManager, nullcontext
from pathlib import PurePath
from typing import IO, Annotated, Any, Literal, cast

from pydantic import AfterValidator, Field

import dale
from dale_loaders.exports.delimited import write_csv
from dale_loaders.exports.json_text import write_json, write_jsonl
from dale_loaders.exports.other_formats import export_with, exporter_for
from dale_loaders.exports.parquet import write_parquet

_TEXT_FORMATS = {".csv": "csv", ".tsv": "csv", ".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_FORMATS = _TEXT_FORMATS | {".parquet": "parquet", ".pq": "parquet", ".xlsx": "xlsx"}
_SET_FORMAT = "Set format to csv, json, jsonl, parquet or xlsx."


def _checked_sheet(name: str) -> str:
    fits = 0 < len(name.encode("utf-16-le", "replace")) <= 62 and name.isprintable()
    if not fits or set(name) & set("[]:*?/\\") or name != name.strip("'") or name.casefold() == "history":
        raise ValueError("give 1 to 31 characters, none of []:*?/\\, no ' at either end, and not 'History'")
    return name


class ExportHandleParams(dale.Params):
    handle: dale.Handle
    destination: dale.OutputFile
    format: str | None = Field(default=None, description="csv, json, jsonl, parquet or xlsx")
    sheet: Annotated[str, AfterValidator(_checked_sheet)] | None = Field(
        default=None, description="xlsx; one step for each sheet"
    )
    formats: dict[str, Literal["money", "percent", "number", "date", "text"]] = Field(
        default_factory=dict, description="xlsx; by field; percent shows 0.12 as 12%"
    )


def _says(params: ExportHandleParams) -> str:
    sheet = f"the sheet {params.sheet} of " if params.sheet else ""
    return f"write the rows to {sheet}{params.destination}"


@dale.primitive(
    "export_handle",
    ExportHandleParams,
    writes=(*_FORMATS, *(f"{suffix}.gz" for suffix in _TEXT_FORMATS)),
    decimals=True,
    says=_says,
    keywords="write save output deliver file csv json excel spreadsheet workbook sheet tab parquet",
    example=dale.Example(
        data={"late": [{"order": 7, "days": 3}]},
        outputs=("report.csv",),
        params={"handle": "late", "destination": "report"},
        gives={"handle": "late", "destination": "report", "format": "csv", "rows": 1, "bytes": 15},
    ),
)
def export_handle(registry: dale.DataRegistry, params: ExportHandleParams) -> dale.PrimitiveOutput:
    """Write a handle to an output file; the format defaults from its suffix.

    Several steps may write different sheets of one workbook. The old file stays whole until the new one is
    complete. When there are any, the result also gives `escaped_formulas`, the cells kept as text that a
    spreadsheet would have run, and `written_as_text`, the fields that no type of Excel's holds exactly.
    """
    table, path = registry.data(params.handle), registry.files.output(params.destination).path
    names = [*([f"any.{params.format}"] if params.format else []), params.destination, path.name]
    chosen = _choose(registry, params, names[:1] if params.format else names)
    if params.sheet and chosen != "xlsx":
        raise dale.InvalidParamsError("Only an xlsx workbook has sheets. Leave out sheet, or write to .xlsx.")
    if not isinstance(chosen, str):
        return export_with(registry, chosen, params.handle, params.destination)
    if not table.names and table.height and chosen not in ("json", "jsonl"):
        raise dale.ExportError(f"The rows of {dale.quote(params.handle)} have no fields. Use JSON.")
    for name in params.formats:
        if name not in table and not table.is_shapeless:
            raise table.unknown_field(name)
    earlier = registry.files.written(params.destination) if params.sheet else None
    with registry.files.write(params.destination, part=params.sheet) as file:
        with _compressing(file, path.suffix.lower() == ".gz") as stream:
            remarks = _write(registry, params, stream, chosen, ".tsv" in map(_suffix, names), earlier)
        size = file.tell()
    result = {"handle": params.handle, "destination": params.destination, "format": chosen}
    result |= {"sheet": params.sheet} if params.sheet else {}
    given = {name: remark for name, remark in remarks.items() if remark}
    return dale.PrimitiveOutput(result={**result, "rows": remarks["rows"], "bytes": size, **given})


def _choose(
    registry: dale.DataRegistry, params: ExportHandleParams, names: list[str]
) -> str | dale.Primitive:
    """One of our formats, or another plugin's exporter, by the first name whose suffix is known."""
    for name in names:
        if found := _FORMATS.get(_suffix(name)) or exporter_for(registry, name):
            return found
    if params.format:
        raise dale.InvalidParamsError(f"No primitive writes {dale.quote(params.format)}. {_SET_FORMAT}")
    raise dale.InvalidParamsError(
        f"No suffix tells the format of {dale.quote(params.destination)}. {_SET_FORMAT}"
    )


def _suffix(name: str) -> str:
    return PurePath(name.lower().removesuffix(".gz")).suffix


def _compressing(file: IO[bytes], compress: bool) -> AbstractContextManager[IO[bytes]]:
    if not compress:
        return nullcontext(file)
    # With no name and no time, the same rows give the same bytes.
    return cast(IO[bytes], gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0))


def _write(
    registry: dale.DataRegistry,
    params: ExportHandleParams,
    file: IO[bytes],
    chosen: str,
    tabs: bool,
    earlier: bytes | None,
) -> dict[str, Any]:
    table, escape = registry.data(params.handle), registry.files.output(params.destination).escape_formulas
    if chosen == "csv":
        return write_csv(table, file, separator="\t" if tabs else ",", escape=escape)
    if chosen == "xlsx":
        from dale_loaders.exports.workbook import write_xlsx

        return write_xlsx(
            table, file, sheet=params.sheet, earlier=earlier, looks=params.formats, escape=escape
        )
    return {"json": write_json, "jsonl": write_jsonl, "parquet": write_parquet}[chosen](table, file)
