"""The public API. The lower-level helpers are in `dale.helpers`."""

from dale.agent.ask import ask, ask_async
from dale.catalog.catalog import Catalog, get_primitive, list_primitives, primitive
from dale.data.column import Column
from dale.data.query import Query
from dale.data.table import Table
from dale.data.term import Term
from dale.engine.dispatch import call_primitive
from dale.engine.limits import RegistryLimits
from dale.engine.registry import DataRegistry
from dale.errors import (
    CheckFailedError,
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
)
from dale.grammar.measures import Measure
from dale.grammar.model import FieldName, NewField, Params
from dale.grammar.nodes import Predicate, Value
from dale.grammar.order import SortKey
from dale.grammar.records import Fault, Function, MeasureFunction
from dale.plans.answer import Answer
from dale.plans.plan import Plan, read_plan
from dale.plans.run import run_plan, run_plan_async
from dale.primitives.handles import HandleMeta
from dale.primitives.params import (
    DictHandle,
    Handle,
    InputFile,
    ListHandle,
    NewHandleParams,
    OutputFile,
    SetHandle,
)
from dale.primitives.spec import CostEstimate, Example, Primitive, PrimitiveOutput
from dale.sources.files import FileRegistry

__all__ = [  # noqa: RUF022
    # For the author of a plugin, beside `hookimpl`.
    "Column",
    "CostEstimate",
    "DictHandle",
    "Example",
    "Fault",
    "FieldName",
    "Function",
    "Handle",
    "InputFile",
    "ListHandle",
    "Measure",
    "MeasureFunction",
    "NewField",
    "NewHandleParams",
    "OutputFile",
    "Params",
    "Predicate",
    "PrimitiveOutput",
    "Query",
    "SetHandle",
    "SortKey",
    "Table",
    "Term",
    "Value",
    "primitive",
    # For a program that runs plans.
    "Answer",
    "Catalog",
    "DataRegistry",
    "FileRegistry",
    "HandleMeta",
    "Plan",
    "Primitive",
    "RegistryLimits",
    "ask",
    "ask_async",
    "call_primitive",
    "get_primitive",
    "list_primitives",
    "read_plan",
    "run_plan",
    "run_plan_async",
    # Errors.
    "CheckFailedError",
    "CostGateError",
    "DaleError",
    "DivisionByZeroError",
    "DuplicateHandleError",
    "DuplicateKeyError",
    "ExportError",
    "FieldCollisionError",
    "FieldNotFoundError",
    "FileNotRegisteredError",
    "GraphCycleError",
    "HandleNotFoundError",
    "InternalError",
    "InvalidParamsError",
    "InvalidPlanError",
    "LoadError",
    "NumberOverflowError",
    "PolicyError",
    "PrimitiveNotFoundError",
    "RegistryLimitError",
    "ToolCallLimitError",
    "TypeMismatchError",
]
