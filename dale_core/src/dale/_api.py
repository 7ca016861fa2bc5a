"""The public API. Everything that a host or a plugin may rely on is named here."""

from dale.agent.ask import ask, ask_async
from dale.catalog.catalog import Catalog, get_primitive, list_primitives, primitive
from dale.data.build import to_table
from dale.data.column import Column, Doubt, first_doubt
from dale.data.compare import comparable, unify
from dale.data.from_python import to_frame, to_series
from dale.data.keys import (
    Matches,
    aligned_keys,
    count_keys,
    first_rows,
    key_frame,
    require_unique,
)
from dale.data.mixed import MIXED
from dale.data.normal import normalise
from dale.data.sizes import blank_row_bytes, cell_bytes, cell_width, row_bytes, size_of
from dale.data.table import Table
from dale.data.text import to_json_text, to_jsonable, to_text
from dale.data.to_python import to_values
from dale.data.types import (
    MAX_FIELDS,
    absent_rows,
    blank_where,
    kind_of,
    list_items,
    make_lists,
    make_tuples,
    missing,
    record_parts,
    row_numbers,
)
from dale.engine.dispatch import call_primitive
from dale.engine.gate import Approve
from dale.engine.limits import RegistryLimits
from dale.engine.log import ActionLog, LogEntry
from dale.engine.registry import DataRegistry
from dale.engine.steps import export_step, load_step, run_step
from dale.errors import (
    CostGateError,
    DaleError,
    DivisionByZeroError,
    DuplicateHandleError,
    DuplicateKeyError,
    ExportError,
    FieldCollisionError,
    FieldNotFoundError,
    FileNotRegisteredError,
    GraphCycleError,
    HandleNotFoundError,
    InternalError,
    InvalidParamsError,
    InvalidPlanError,
    LoadError,
    NumberOverflowError,
    PolicyError,
    PrimitiveNotFoundError,
    RegistryLimitError,
    ToolCallLimitError,
    TypeMismatchError,
    clip,
    quote,
    suggest,
)
from dale.grammar.cost import scratch_bytes, value_bytes
from dale.grammar.evaluate import evaluate, matches
from dale.grammar.measures import Measure, MeasureName
from dale.grammar.model import FieldName, FieldOf, NewField, Params, Scalar
from dale.grammar.nodes import FunctionCall, Predicate, Value
from dale.grammar.order import Priority, SortKey, priority_ranks, sort_order
from dale.grammar.summaries import summarise, summarise_in_place, summary_bytes
from dale.plans.answer import Answer
from dale.plans.plan import Plan, plan_from_log, read_plan
from dale.plans.run import run_plan, run_plan_async
from dale.primitives.calls import Call, Outcome
from dale.primitives.handles import HandleMeta
from dale.primitives.memo import once_per_step
from dale.primitives.params import (
    DictHandle,
    Handle,
    HandleRef,
    InputFile,
    ListHandle,
    NewHandleParams,
    OutputFile,
    SetHandle,
)
from dale.primitives.spec import CostEstimate, Example, Primitive, PrimitiveOutput
from dale.sources.files import FileRegistry

__all__ = [
    "MAX_FIELDS",
    "MIXED",
    "ActionLog",
    "Answer",
    "Approve",
    "Call",
    "Catalog",
    "Column",
    "CostEstimate",
    "CostGateError",
    "DaleError",
    "DataRegistry",
    "DictHandle",
    "DivisionByZeroError",
    "Doubt",
    "DuplicateHandleError",
    "DuplicateKeyError",
    "Example",
    "ExportError",
    "FieldCollisionError",
    "FieldName",
    "FieldNotFoundError",
    "FieldOf",
    "FileNotRegisteredError",
    "FileRegistry",
    "FunctionCall",
    "GraphCycleError",
    "Handle",
    "HandleMeta",
    "HandleNotFoundError",
    "HandleRef",
    "InputFile",
    "InternalError",
    "InvalidParamsError",
    "InvalidPlanError",
    "ListHandle",
    "LoadError",
    "LogEntry",
    "Matches",
    "Measure",
    "MeasureName",
    "NewField",
    "NewHandleParams",
    "NumberOverflowError",
    "Outcome",
    "OutputFile",
    "Params",
    "Plan",
    "PolicyError",
    "Predicate",
    "Primitive",
    "PrimitiveNotFoundError",
    "PrimitiveOutput",
    "Priority",
    "RegistryLimitError",
    "RegistryLimits",
    "Scalar",
    "SetHandle",
    "SortKey",
    "Table",
    "ToolCallLimitError",
    "TypeMismatchError",
    "Value",
    "absent_rows",
    "aligned_keys",
    "ask",
    "ask_async",
    "blank_row_bytes",
    "blank_where",
    "call_primitive",
    "cell_bytes",
    "cell_width",
    "clip",
    "comparable",
    "count_keys",
    "evaluate",
    "export_step",
    "first_doubt",
    "first_rows",
    "get_primitive",
    "key_frame",
    "kind_of",
    "list_items",
    "list_primitives",
    "load_step",
    "make_lists",
    "make_tuples",
    "matches",
    "missing",
    "normalise",
    "once_per_step",
    "plan_from_log",
    "primitive",
    "priority_ranks",
    "quote",
    "read_plan",
    "record_parts",
    "require_unique",
    "row_bytes",
    "row_numbers",
    "run_plan",
    "run_plan_async",
    "run_step",
    "scratch_bytes",
    "size_of",
    "sort_order",
    "suggest",
    "summarise",
    "summarise_in_place",
    "summary_bytes",
    "to_frame",
    "to_json_text",
    "to_jsonable",
    "to_series",
    "to_table",
    "to_text",
    "to_values",
    "unify",
    "value_bytes",
]
