"""Lower-level helpers for plugins, which follow DALE's rules for types, equality and missing values.

Each is also reachable as `dale.NAME`.
"""

from dale.catalog.twin import catalog_of, installed_code, locked_versions
from dale.data.align import aligned, as_type, clashing_currencies, currency_of, one_type, require_one_currency
from dale.data.build import to_table
from dale.data.columns import comparable, unify
from dale.data.convert import common_type
from dale.data.durations import DURATION_SPELLINGS, read_durations
from dale.data.from_python import to_frame, to_series
from dale.data.keys import (
    Matches,
    aligned_keys,
    are_distinct,
    count_keys,
    first_rows,
    has_only,
    key_frame,
    loose_key,
    require_unique,
)
from dale.data.mixed import MIXED
from dale.data.normal import normalise
from dale.data.quantities import NO_VALUE, natural_key
from dale.data.query import as_written
from dale.data.remarks import Remark
from dale.data.remote import RemoteRows
from dale.data.rows import Rows, Unsorted, split_tests
from dale.data.rules import Hearing, Rule
from dale.data.sizes import blank_row_bytes, cell_bytes, cell_width, row_bytes, size_of
from dale.data.stages import hidden_name
from dale.data.text import NEAR_MISS, to_json_text, to_jsonable, to_text
from dale.data.times import settle_traits
from dale.data.to_python import to_values
from dale.data.typed import Collate, Doubt, Traits, first_doubt, shared_traits
from dale.data.types import (
    MAX_FIELDS,
    MAX_PLACES,
    absent_rows,
    blank_where,
    column_named,
    kind_of,
    list_items,
    make_lists,
    make_tuples,
    missing,
    record_parts,
    row_numbers,
    scale_of,
)
from dale.engine.gate import Approve
from dale.engine.journal import keep_log, write_log
from dale.engine.later import Later, needs_of
from dale.engine.log import ActionLog, LogEntry
from dale.engine.pieces import SplitStep, Stage, in_place_order, split_of
from dale.engine.postpone import postponed
from dale.engine.steps import export_step, load_step, run_step
from dale.errors import clip, quote, suggest
from dale.grammar.built_in.numbers import true_divide
from dale.grammar.cost import scratch_bytes, value_bytes
from dale.grammar.measures import Computed, GroupKey, MeasureName
from dale.grammar.model import FieldOf, Scalar
from dale.grammar.nodes import Comparison, FieldOrValue, FieldValue, FunctionCall
from dale.grammar.options import number_between, one_of, some_text, whole_number
from dale.grammar.order import Priority, priority_ranks, sort_order, sort_terms
from dale.grammar.partials import depends_on_order, merge_summaries, partial_keys, summarise_partly
from dale.grammar.plain_tests import plain_tests
from dale.grammar.records import Merge
from dale.grammar.summaries import summarise, summarise_in_place, summary_bytes
from dale.grammar.terms import evaluate, mask_of, matches, term_of
from dale.grammar.vocabulary import known as known_record
from dale.grammar.words import in_words
from dale.plans.answer import bind as bind_data
from dale.plans.run import execute as execute_plan
from dale.plans.saved import plan_from_log
from dale.primitives.calls import Call, Outcome
from dale.primitives.memo import once_per_step
from dale.primitives.params import HandleRef
from dale.primitives.spec import SourceTable
from dale.primitives.splitting import (
    PLACE,
    ByKey,
    ByRow,
    InOrder,
    Partial,
    Piece,
    Split,
    with_place,
    without_place,
)

__all__ = [
    "DURATION_SPELLINGS",
    "MAX_FIELDS",
    "MAX_PLACES",
    "MIXED",
    "NEAR_MISS",
    "NO_VALUE",
    "PLACE",
    "ActionLog",
    "Approve",
    "ByKey",
    "ByRow",
    "Call",
    "Collate",
    "Comparison",
    "Computed",
    "Doubt",
    "FieldOf",
    "FieldOrValue",
    "FieldValue",
    "FunctionCall",
    "GroupKey",
    "HandleRef",
    "Hearing",
    "InOrder",
    "Later",
    "LogEntry",
    "Matches",
    "MeasureName",
    "Merge",
    "Outcome",
    "Partial",
    "Piece",
    "Priority",
    "Remark",
    "RemoteRows",
    "Rows",
    "Rule",
    "Scalar",
    "SourceTable",
    "Split",
    "SplitStep",
    "Stage",
    "Traits",
    "Unsorted",
    "absent_rows",
    "aligned",
    "aligned_keys",
    "are_distinct",
    "as_type",
    "as_written",
    "bind_data",
    "blank_row_bytes",
    "blank_where",
    "catalog_of",
    "cell_bytes",
    "cell_width",
    "clashing_currencies",
    "clip",
    "column_named",
    "common_type",
    "comparable",
    "count_keys",
    "currency_of",
    "depends_on_order",
    "evaluate",
    "execute_plan",
    "export_step",
    "first_doubt",
    "first_rows",
    "has_only",
    "hidden_name",
    "in_place_order",
    "in_words",
    "installed_code",
    "keep_log",
    "key_frame",
    "kind_of",
    "known_record",
    "list_items",
    "load_step",
    "locked_versions",
    "loose_key",
    "make_lists",
    "make_tuples",
    "mask_of",
    "matches",
    "merge_summaries",
    "missing",
    "natural_key",
    "needs_of",
    "normalise",
    "number_between",
    "once_per_step",
    "one_of",
    "one_type",
    "partial_keys",
    "plain_tests",
    "plan_from_log",
    "postponed",
    "priority_ranks",
    "quote",
    "read_durations",
    "record_parts",
    "require_one_currency",
    "require_unique",
    "row_bytes",
    "row_numbers",
    "run_step",
    "scale_of",
    "scratch_bytes",
    "settle_traits",
    "shared_traits",
    "size_of",
    "some_text",
    "sort_order",
    "sort_terms",
    "split_of",
    "split_tests",
    "suggest",
    "summarise",
    "summarise_in_place",
    "summarise_partly",
    "summary_bytes",
    "term_of",
    "to_frame",
    "to_json_text",
    "to_jsonable",
    "to_series",
    "to_table",
    "to_text",
    "to_values",
    "true_divide",
    "unify",
    "value_bytes",
    "whole_number",
    "with_place",
    "without_place",
    "write_log",
]
