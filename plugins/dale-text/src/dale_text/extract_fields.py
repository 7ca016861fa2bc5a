"""Several fields from one line of text."""

import re
from dataclasses import replace
from math import ceil
from typing import Literal, Self

import polars as pl
from pydantic import Field, model_validator

import dale
from dale_text.patterns import groups_of, regex

_PIECE = re.compile(r"\{\{|\}\}|\{([^\W\d]\w*)?(?::(\w+))?\}|.", re.DOTALL)
_NUMBERS: dict[str, tuple[str, pl.DataType]] = {
    "int": ("[-+]?[0-9]+", pl.Int64()),
    "float": (r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?", pl.Float64()),
}
# A field's name, its group in the pattern, and its type.
Hole = tuple[str, int, str]


def _compiled(template: str) -> tuple[str, list[Hole]]:
    """A template as a regular expression. Like `extract`, it is sought anywhere unless a hole begins it."""
    pieces, pattern, holes, after_hole = list(_PIECE.finditer(template)), "(?s)", list[Hole](), False
    for piece in pieces:
        name, kind, last = piece[1], piece[2] or "str", piece is pieces[-1]
        if piece[0] in ("{{", "}}") or len(piece[0]) == 1:
            pattern, after_hole = pattern + pl.escape_regex(piece[0][0]), False
            continue
        if after_hole or kind not in ("str", *_NUMBERS):
            raise ValueError("holes are {name}, {name:int}, {name:float} or {}, with text between them")
        body = _NUMBERS[kind][0] if kind in _NUMBERS else ".*" if last else ".*?"
        pattern += r"\A" * (piece is pieces[0]) + (f"({body})" if name else body)
        # A number must not be the first digits of a longer one, as 1 is of 1.5 or 1,500.
        pattern += r"(?:\z|[^0-9.,]|[.,](?:\z|[^0-9]))" * (last and kind in _NUMBERS)
        holes += [(name, len(holes) + 1, kind)] if name else []
        after_hole = True
    return pattern, holes


class ExtractFieldsParams(dale.NewHandleParams):
    handle: dale.ListHandle
    field: dale.FieldOrValue
    template: str | None = Field(None, min_length=1, max_length=1_000)
    pattern: str | None = None
    unmatched: Literal["keep", "drop", "stop"] = "keep"

    @property
    def compiled(self) -> tuple[str, list[Hole]]:
        if self.template is not None:
            return _compiled(self.template)
        try:
            pattern = regex(self.pattern)
        except ValueError as problem:
            raise ValueError(f"'pattern' {problem}") from None
        names = enumerate(groups_of(pattern), 1)
        return pattern, [(name, place, "str") for place, name in names if not name.isdecimal()]

    @model_validator(mode="after")
    def _validate(self) -> Self:
        if (self.template is None) == (self.pattern is None):
            raise ValueError("give either a 'template' or a 'pattern'")
        if not self.compiled[1]:
            raise ValueError("name a field: {user} in a template, or (?P<user>...) in a pattern")
        return self


def _field(text: dale.Term, groups: pl.Expr, hole: Hole) -> dale.Term:
    name, place, kind = hole
    term = dale.Term(name, groups.struct[place - 1], pl.String(), text.stages, text_width=text.text_width)
    if kind == "str":
        return term
    dtype = _NUMBERS[kind][1]
    number = term.expr.cast(dtype, strict=False)
    finite = pl.when(number.is_finite()).then(number)
    return term.converted(finite, dtype, "is too large a number. Take it as text.", dale.NumberOverflowError)


def _unmatched(query: dale.Query, missed: pl.Expr, fate: str) -> dale.Remark:
    return dale.Remark(
        lambda: query.table.rows.run(query.stages.plan().filter(missed).select(pl.len())).row(0),
        lambda count: f"Rows that did not match, and {fate}: {count:,}.",
    )


def _estimate(registry: dale.DataRegistry, params: ExtractFieldsParams) -> dale.CostEstimate:
    query, holes = dale.Query(registry.data(params.handle)), params.compiled[1]
    text = dale.term_of(params.field, query).text()
    # A template's holes do not overlap, but a pattern's groups may.
    added = text.text_width * (1 if params.template else len(holes)) + dale.cell_width(pl.String()) * len(
        holes
    )
    rows = query.table.max_rows
    return dale.CostEstimate(rows, query.table.max_bytes + ceil(rows * added), grows=False)


def _says(params: ExtractFieldsParams) -> str:
    names = dale.in_words([name for name, _, _ in params.compiled[1]])
    fate = "stop at" if params.unmatched == "stop" else params.unmatched
    shape = params.template or params.pattern
    return f"add {names} from {dale.in_words(params.field)}, read as {shape!r}; {fate} other rows"


@dale.primitive(
    "extract_fields",
    ExtractFieldsParams,
    cost_estimator=_estimate,
    creates_handle=True,
    decimals=True,
    needs="carried",
    says=_says,
    splits=lambda params: dale.ByRow(keeps_rows=params.unmatched != "drop"),
    keywords="parse log lines template regex capture columns syslog access",
    example=dale.Example(
        data={"log": [{"text": "GET /home 200"}]},
        params={"handle": "log", "field": "text", "template": "{} {path} {status:int}"},
        gives=[{"text": "GET /home 200", "path": "/home", "status": 200}],
    ),
)
def extract_fields(registry: dale.DataRegistry, params: ExtractFieldsParams) -> dale.Table:
    """Add a field for each hole of a template like 'from {ip} port {port:int}', or named regex group.

    A hole takes the least text that lets the rest match, and a last hole takes all that is left. `{}` skips
    text, and `{{` is a brace. Rows that do not match get missing fields, and a note counts them.
    """
    table, (pattern, holes) = registry.data(params.handle), params.compiled
    query = dale.Query(table)
    text = dale.term_of(params.field, query).text().staged()
    found = text.expr.str.contains(pattern)
    if params.unmatched == "stop":
        text = text.checked(
            text, ~found, "does not match. Mend the template, or set 'unmatched' to keep or drop."
        )
    fate = "were dropped" if params.unmatched == "drop" else "have missing fields"
    query.remarks.append(_unmatched(query, ~found, fate))
    groups = query.stages.stage(text.expr.str.extract_groups(pattern))
    terms = [*map(query.field, table.names), *(_field(text, groups, hole) for hole in holes)]
    if params.unmatched != "drop":
        return query.select(terms, open_ended=table.with_columns().open_ended)
    matched = replace(text.becomes(found, pl.Boolean()), name=dale.hidden_name())
    result = query.select([*terms, matched], open_ended=table.with_columns().open_ended)
    return result.extended(result.lazy.filter(matched.name).drop(matched.name)).changed(
        remarks=result.remarks
    )
