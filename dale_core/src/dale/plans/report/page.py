"""The report's sections."""

import json
from base64 import b64encode
from collections.abc import Iterable
from datetime import datetime
from importlib.resources import files

from dale.data.table import Table
from dale.data.text import to_jsonable, to_text
from dale.data.types import NUMBERS
from dale.engine.log import ActionLog, LogEntry
from dale.errors import CheckFailedError, DaleError, clip
from dale.plans.parameters import references
from dale.plans.record import RunRecord
from dale.plans.report.flow import flow_diagram
from dale.plans.report.markup import Markup, tag
from dale.plans.report.receipt import receipt_table

_PREVIEW_ROWS, _FAILED_ROWS, _PREVIEW_FIELDS = 20, 200, 40
_HEAD = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; """
    'img-src data:">'
)


def render_report(record: RunRecord) -> str:
    """The page, which loads nothing and runs nothing."""
    # Someone who interrupts a run is not kept waiting for a count.
    count = record.error is None or isinstance(record.error, Exception)
    if count:
        record.log.count_rows()
    entries = record.log.entries
    style = Markup(files("dale.plans.report").joinpath("style.css").read_text(encoding="utf-8"))
    body = tag(
        "main",
        _heading(record),
        _section("Rows that failed the check", _failed_rows(record)),
        _section("Answer", _answer(record), "There is none: the run did not finish."),
        _section("Charts", [] if record.private or record.error else _pictures(entries)),
        _section("What the plan did", _in_words(entries), "No step ran."),
        _section("How the data flowed", [flow_diagram(record.log)] if entries else []),
        _section(
            "Decisions taken in reading and computing", _decisions(record.log, count), "None were needed."
        ),
        _section("Cost gate", _gate(entries), "No step was refused."),
        _section("Steps", [_step(entry, record.private) for entry in entries]),
        _section("What the model was shown", _shown(record), "Nothing: no model took part in this run."),
        _section("Receipt", [receipt_table(record.log.receipt)] if record.log.receipt else []),
    )
    head = tag("head", _HEAD, tag("title", f"DALE: {clip(record.task, 80) or 'report'}"), tag("style", style))
    return "<!doctype html>\n" + tag("html", head, tag("body", body), lang="en") + "\n"


def _section(title: str, parts: Iterable[Markup], otherwise: str = "") -> Markup | None:
    content = list(parts) or ([tag("p", otherwise, class_="quiet")] if otherwise else [])
    return tag("section", tag("h2", title), *content) if content else None


def _heading(record: RunRecord) -> Markup:
    log = record.log
    facts = [
        f"{len(log.entries)} steps in {sum(entry.seconds for entry in log.entries):.2f} s",
        datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %Z"),
        *(["private"] if record.private else []),
    ]
    values = log.receipt.parameters if log.receipt else {}
    settings = ", ".join(f"{name} = {json.dumps(v, ensure_ascii=False)}" for name, v in values.items())
    verdict = (
        tag("b", "Failed", class_="badge error") if record.error else tag("b", "Done", class_="badge ok")
    )
    return tag(
        "header",
        tag("p", "DALE report", class_="quiet"),
        tag("h1", record.task or "A plan with no stated task"),
        tag("p", verdict, " ", " · ".join(facts)),
        tag("p", "Parameters: ", settings) if settings else None,
        tag("p", "Files: ", ", ".join(record.files), class_="quiet") if record.files else None,
        tag("p", _explain(record.error, record.private), class_="problem") if record.error else None,
    )


def _explain(error: BaseException, private: bool) -> str:
    if isinstance(error, DaleError):
        return f"{error.code}: {error.safe_message if private else error.message}"
    return "The run was interrupted." if isinstance(error, KeyboardInterrupt) else "The run was stopped."


def _answer(record: RunRecord) -> Iterable[Markup]:
    answer = record.answer
    if answer is None:
        return
    if answer.note:
        yield tag("p", "The model's note: ", tag("q", answer.note))
    table = answer.data or answer.written
    if record.private:
        yield tag("p", "The run was private, so this page holds none of the answer.", class_="quiet")
    elif table:
        yield from _preview(table)
    else:
        yield tag("pre", json.dumps(to_jsonable(answer.result), indent=2, ensure_ascii=False))


def _failed_rows(record: RunRecord) -> Iterable[Markup]:
    rows = record.error.rows if isinstance(record.error, CheckFailedError) else None
    if rows is not None and rows.max_rows and not record.private:
        yield from _preview(rows, _FAILED_ROWS)


def _preview(table: Table, limit: int = _PREVIEW_ROWS) -> Iterable[Markup]:
    try:
        columns, height = table.head(limit).columns(table.names[:_PREVIEW_FIELDS]), table.height
    except DaleError as error:
        yield tag("p", f"The rows cannot be shown. {error}", class_="quiet")
        return
    styles = ["number" if column.kind in NUMBERS else "text" for column in columns]
    header = [tag("th", column.name, class_=style) for column, style in zip(columns, styles, strict=True)]
    rows = [
        tag(
            "tr", *(tag("td", clip(c or "", 200), class_=style) for c, style in zip(row, styles, strict=True))
        )
        for row in zip(*(to_text(column.values) for column in columns), strict=True)
    ]
    yield tag("div", tag("table", tag("tr", *header), *rows), class_="scroll")
    extent = f"{len(rows)} of {height:,} rows, {len(columns)} of {len(table.names):,} fields."
    yield tag("p", extent, class_="quiet")


def _pictures(entries: list[LogEntry]) -> Iterable[Markup]:
    """As images, since a browser runs no script in one and fetches nothing for it."""
    latest = {entry.writes: entry for entry in entries if entry.delivered}
    for entry in latest.values():
        for picture in (draw() for draw in entry.pictures):
            kind = "png" if picture.startswith(b"\x89PNG") else "svg+xml"
            image = tag("img", src=f"data:image/{kind};base64,{b64encode(picture).decode()}", alt=entry.says)
            yield tag(
                "figure", image, tag("figcaption", f"Step {entry.number}: {entry.says}", class_="quiet")
            )


def _in_words(entries: list[LogEntry]) -> Iterable[Markup]:
    lines = []
    for entry in (entry for entry in entries if entry.call and not entry.off_plan):
        source = tag("span", f"From {' and '.join(entry.reads)}: ", class_="quiet") if entry.reads else None
        uses = "".join(f" [parameter {name}]" for name in dict.fromkeys(references(entry.as_written)))
        outcome = entry.error.code if entry.error else entry.final_outcome
        cells = (
            tag("td", entry.number),
            tag("td", source, entry.says, uses),
            tag("td", outcome, class_="quiet"),
        )
        lines.append(tag("tr", *cells))
    if lines:
        yield tag("table", *lines, class_="prose")


def _decisions(log: ActionLog, count: bool) -> Iterable[Markup]:
    if log.notes:
        yield tag("ul", *(tag("li", note) for note in log.notes))
    for entry in log.entries:
        notes = [tag("li", note) for note in entry.notes(count)]
        notes += [
            tag("li", tag("b", "Warning: "), text) for text in (entry.output.warnings if entry.output else ())
        ]
        if notes:
            yield tag("h3", f"Step {entry.number}: {entry.intent or entry.says}")
            yield tag("ul", *notes)


def _gate(entries: list[LogEntry]) -> Iterable[Markup]:
    for entry in entries:
        if entry.output and (entry.approved or entry.status == "cost_gate_exceeded"):
            verdict = tag("b", "Approved by the host" if entry.approved else "Refused", class_="badge gate")
            yield tag("p", verdict, f" Step {entry.number}: {entry.output.estimate}.")


def _step(entry: LogEntry, private: bool) -> Markup:
    ran_by = f"{entry.distribution} {entry.version}".strip()
    facts = [
        entry.primitive,
        ran_by,
        f"{entry.seconds * 1000:,.0f} ms",
        "" if entry.error else entry.final_outcome,
    ]
    return tag(
        "article",
        tag("h3", f"{entry.number}. {entry.intent or entry.primitive}"),
        tag("p", " · ".join(filter(None, facts)), class_="quiet"),
        tag("pre", json.dumps(entry.params, ensure_ascii=False, default=str)),
        tag("p", _explain(entry.error, private), class_="problem") if entry.error else None,
        class_=entry.status,
    )


def _shown(record: RunRecord) -> Iterable[Markup]:
    shown = record.log.shown
    if not shown:
        return
    disclosed = any(part.values for part in shown)
    yield tag("p", "It saw cell values, in the messages marked." if disclosed else "It saw no cell value.")
    if usage := getattr(record.answer or record.error, "usage", None):
        yield tag("p", usage, class_="quiet")
    for part in shown:
        badge = tag("b", "cell values", class_="badge gate") if part.values else None
        summary = tag("summary", f"{part.label} ({len(part.text):,} characters) ", badge)
        yield tag("details", summary, tag("pre", part.text), **({"open": ""} if part.values else {}))
