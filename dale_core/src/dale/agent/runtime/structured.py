"""For a model that cannot call tools: the whole plan is one JSON reply, held to a schema."""

import json
import re
from itertools import count, islice
from typing import Any

from dale.agent.prompt.catalog import CATALOG_TITLE, by_relevance, describe_primitive, describe_records
from dale.agent.prompt.schema import Vocabulary, plan_schema
from dale.agent.prompt.search import search
from dale.agent.prompt.shapes import fields_about
from dale.agent.runtime.rehearsal import shapes
from dale.agent.runtime.session import Reply, Session
from dale.data.table import Table
from dale.data.text import to_jsonable
from dale.data.types import record_parts
from dale.errors import clip
from dale.grammar.built_in import BUILT_IN
from dale.grammar.records import Record
from dale.primitives.params import FileRef
from dale.primitives.references import parameter_marked
from dale.primitives.spec import Primitive

MAX_STEPS = 8
_SHOWN = 10
_MAX_FIELDS = 300
_NEW_FIELDS = ["count", "total", "average", "minimum", "maximum", "value", "share", "rank", "result"]
# Names that a task offers for new fields: burst_count, "gap", as margin, margin = price - cost.
_NAMED_IN_TASK = re.compile(r"""\b(\w+_\w+)|["'`](\w+)["'`]|\b(?:as|called|named) (\w{3,})|(\w+) =""")


class StructuredSession(Session):
    """Runs plans that arrive as plain JSON. The last step's handle is the answer."""

    _task: str
    _shown: list[Primitive]
    _records: list[Record]
    # The answer of a plan that drew a warning.
    _doubted: str | None

    tools = ()
    repair = "Earlier steps are kept; send the rest again."
    recheck = "Check the warnings. Repair the plan under new names or, if it is right, send no steps."
    rules = """\
You do a data task by writing a plan, as JSON: {"steps":[STEP, ...]}.
A step is {"primitive":NAME, "intent":WHY, "name":NEW HANDLE, ...its parameters}. It reads a handle, which \
is an input or an earlier step's name, and makes a new one. The last step's handle is the answer.
Use as few steps as the task needs. After a failure, earlier steps are kept: send only the rest."""

    @property
    def offered(self) -> list[Primitive]:
        """Those that make one handle from others. The host loads and exports."""
        return [
            s for s in super().offered if s.creates_handle and not parameter_marked(s.param_schema, FileRef)
        ]

    def schema(self) -> dict[str, Any]:
        """The schema of the next reply, for the handles that are alive now."""
        registry, withheld = self.view.registry, self.view.withheld_names()
        live = [*registry.handle_names(), *self._stage.shelf]
        fresh = list(islice((name for n in count(1) if (name := f"r{n}") not in live), MAX_STEPS))
        tables = [*map(registry.stored, registry.handle_names()), *shapes(self._stage, live).values()]
        fields = [path for table in tables for path in _paths(table, withheld)]
        fields = list(dict.fromkeys([*fields_about(dict.fromkeys(fields, ""), self._task), *fields]))[
            :_MAX_FIELDS
        ]
        named = ["".join(groups) for groups in _NAMED_IN_TASK.findall(self._task)]
        made = [field for spec in self._shown for field in _made_by(spec)]
        new = list(dict.fromkeys(named[:20] + _NEW_FIELDS))
        words = Vocabulary(live, fresh, list(dict.fromkeys(fields + new + made)), new)
        return plan_schema(self._shown, self._records, words, may_be_empty=self._doubted is not None)

    def run_whole_plan(self, reply: str) -> Reply:
        """Run a plan and finish with its last handle. An empty plan confirms one that drew a warning."""
        try:
            steps = json.loads(reply)["steps"]
            handle = steps[-1]["name"] if steps else self._doubted
        except (ValueError, LookupError, TypeError, RecursionError):
            return self.reject('Reply with JSON alone: {"steps":[...]}, each step with a "name".')
        answer = self.run_plan({"steps": steps, "finish": {"handle": handle}})
        self._doubted = handle if answer.doubted else None
        return answer

    def _catalog(self, task: str) -> str:
        ranked = by_relevance(self.offered, task)[:_SHOWN]
        # A local server reads a prompt slowly, and rereads only from where it differs from the last one.
        shown = sorted(ranked, key=lambda s: (not s.basic, len(s.param_schema.model_fields), s.name))
        self._task, self._shown, self._doubted = task, shown, None
        closest = [f"Closest to the task: {spec.name}" for spec in search(shown, task)[:1]]
        added = [record for record in self.registry.catalog.records.values() if record.name not in BUILT_IN]
        found = search(added, task)[:_SHOWN]
        self._records = [*BUILT_IN.values(), *found]
        return "\n".join(
            [*describe_records(found, task), CATALOG_TITLE, *map(_with_whole_plan, shown), *closest]
        )


def _with_whole_plan(spec: Primitive) -> str:
    """A small model copies the shape that it sees, so each example is a whole reply, and one step long."""
    text = describe_primitive(spec, example=False)
    if spec.example is None:
        return text
    step = {"primitive": spec.name, "intent": clip(spec.summary, 40), "name": "r1", **spec.example.params}
    plan = json.dumps({"steps": [to_jsonable(step)]}, separators=(",", ":"))
    return f"{text}\nTask: {clip(spec.keywords, 100)}\n{plan}"


def _paths(table: Table, withheld: set[str]) -> list[str]:
    shown = [column for column in table.head(0).columns() if column.name not in withheld]
    nested = [(c.name, part) for c in shown if c.kind == "record" for part in record_parts(c.values)]
    return [column.name for column in shown] + [
        f"{top}.{part}" for top, part in nested if part not in withheld
    ]


def _made_by(spec: Primitive) -> list[str]:
    """The fields that a primitive adds under names of its own, as its example shows them."""
    example = spec.example
    if example is None or not isinstance(example.gives, list):
        return []
    given = repr([example.data, example.params])
    keys = [key for row in example.gives if isinstance(row, dict) for key in row]
    return [key for key in keys if repr(key) not in given]
