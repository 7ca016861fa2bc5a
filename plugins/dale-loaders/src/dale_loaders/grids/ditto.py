"""Group labels that are written once, with empty cells below them that mean "the same again"."""

import json
from collections.abc import Callable, Mapping, Sequence

import polars as pl

import dale
from dale_loaders.grids.names import listed, matched
from dale_loaders.grids.options import GridParams
from dale_loaders.grids.shapes import usual_shape
from dale_loaders.source import stop

# How many of the first columns may hold such labels.
LEVELS = 3
_ROWS_SEARCHED = 2_000
_FEW_LABELS = 4


def require_no_ditto(
    texts: Mapping[str, pl.Series], place: Callable[[int], str], wanted: Callable[[str], bool], file: str
) -> None:
    """Stop if the plan uses one of these first columns, and its gaps may stand for the label above."""
    names, starts = [], None
    for name, whole in list(texts.items())[:-1]:
        text = whole.head(_ROWS_SEARCHED)
        if not _is_written_once(text, starts):
            break
        names.append(name)
        starts = text.is_not_null()
    # Labels and figures alone have nothing to tell a group's rows apart.
    if any(map(wanted, names)) and (len(texts) > 2 or usual_shape([*texts.values()][1]) != "number"):
        problem = (
            f"has empty cells in {listed(names)} that may mean the label above them, first on "
            f"{place(texts[names[0]].is_null().arg_true()[0])}. Set fill_down to "
            f"{json.dumps(names, ensure_ascii=False)} to repeat each label, or to [] if they are missing."
        )
        raise stop(file, problem, ["fill_down"])


def filled_down(table: dale.Table, names: Sequence[str], params: GridParams) -> dale.Table:
    """The table with each gap in the fields of `fill_down` given the value above it."""
    asked = matched(params.fill_down or (), names)
    for name in set(params.fill_down or ()) - asked.keys():
        raise dale.FieldNotFoundError(f"fill_down names {dale.quote(name)}, which is no field.")
    fields = [name for name in asked.values() if name in table.names]
    if not fields:
        return table
    filled = table.lazy.with_columns(pl.nth(table.names.index(name)).forward_fill() for name in fields)
    note = f"{listed(fields)}: empty cells were given the value above them."
    return table.extended(filled, counted=True).changed(notes=(*table.notes, note), decisions=table.decisions)


def _is_written_once(text: pl.Series, outer: pl.Series | None) -> bool:
    """Whether each label starts a run of gaps, as a rule. `outer` has the starts of larger groups."""
    filled, labels = text.is_not_null(), text.drop_nulls()
    if labels.is_empty() or not filled[0] or (outer is not None and (outer & ~filled).any()):
        return False
    # If a label repeats in consecutive rows, empty cells do not mean "as above".
    if (text == text.shift(1)).any() or (outer is None and labels.n_unique() < min(len(labels), _FEW_LABELS)):
        return False
    runs = int((filled & ~filled.shift(-1, fill_value=True)).sum())
    is_amount = usual_shape(text) == "number" and not labels.str.contains("^[0-9]+$").all()
    between = len(labels) == 1 or not filled.is_sorted(descending=True)
    return text.null_count() > 1 and between and 2 * runs >= len(labels) and not is_amount
