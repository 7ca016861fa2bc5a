"""Records that are the total of the others, as a report exported to JSON has."""

import re

import polars as pl

import dale
from dale_loaders.grids.block import Block, Finding
from dale_loaders.grids.group_sums import unlabelled_totals
from dale_loaders.grids.totals import labelled_totals
from dale_loaders.grids.words import TOTAL
from dale_loaders.records.json_loaders import LoadJsonlParams
from dale_loaders.source import stop
from dale_loaders.text import Text

# A larger table is searched only if its file ends in a total.
_ROWS_SEARCHED = 20_000
_TAIL_BYTES = 2_000
_RECORDS_SHOWN = 8
_LABEL = rf"(?i)(?:^|\s)(?:{TOTAL})(?:$|[\s:])"


def ends_in_total(text: Text) -> bool:
    """Whether the last record has a text such as `Total`."""
    last = text.read(max(text.size - _TAIL_BYTES, 0), text.size).rpartition(b"{")[2].decode(errors="replace")
    return bool(re.search(rf'(?i):\s*"(?:{TOTAL}):?"', last))


def without_totals(table: dale.Table, params: LoadJsonlParams, *, whole: bool) -> dale.Table:
    """The table without records that are proven totals. One in doubt is a stop."""
    if params.totals == "keep" or (table.height > _ROWS_SEARCHED and not whole):
        return table
    texts = [column for column in table.frame if column.dtype == pl.String]
    figures = [column for column in table.frame if column.dtype.is_numeric() or column.name in table.doubts]
    texts = [column for column in texts if column.name not in table.doubts]
    labels = [column for column in texts if column.str.contains(_LABEL).any()]
    # A rollup says `All` in its first field, or ends in a record with nothing there.
    first = [column for column in texts if column.name == table.names[0]]
    labels = labels or [column for column in first if column.is_in(["All", "ALL", "Overall"]).any()]
    unnamed = not labels and any(column.null_count() == 1 and column[-1] is None for column in first)
    labels = first if unnamed else labels
    if not labels or not figures:
        return table
    # The keys of a record have no order, so labels are put first, where a report has them.
    others = [column for column in texts if column.name not in {each.name for each in labels}]
    cells = pl.DataFrame([*labels, *others, *figures]).cast(pl.String)
    block = Block(cells, cells.columns)
    found = Finding(unsure=unlabelled_totals(block, vouched=False)) if unnamed else labelled_totals(block)
    if not found:
        return table
    more = " and others" * (len(found.rows) > _RECORDS_SHOWN)
    places = f"record {', '.join(str(row + 1) for row in found.rows.head(_RECORDS_SHOWN))}{more}"
    if len(found.unsure) and params.totals is None:
        problem = (
            f"may have totals in {places}. Set totals to 'skip' to leave such records out, or to 'keep' if "
            "they are data."
        )
        raise stop(params.file, problem, ["totals"], found=labels[0][found.unsure[0]])
    way_back = "; set totals to 'keep' if that is data" * (params.totals is None)
    notes = (*table.notes, f"Skipped {places} as totals{way_back}.")
    return table.changed(frame=table.frame.filter(block.other_than(found.rows)), notes=notes)
