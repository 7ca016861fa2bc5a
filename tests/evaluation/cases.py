"""The questions that a model can be asked, and the named sets of them."""

import workload_answers
import workload_data
from tasks import RECIPES, TASKS
from tasks.grading import spread_out
from tasks.task import Task


def _workload(name, fields, more="", **spread):
    """A bundled example as a task. Its question gains the fields that are graded."""
    plan, names = workload_data.plan(name), fields.split()

    def reference(folder):
        rows = (spread_out(row, spread) for row in workload_answers.ANSWERS[name](folder))
        return [{field: row[field] for field in names} for row in rows]

    return _Workload(
        name=name,
        files=workload_data.MAKERS[name],
        question=f"{plan['task']} {more}Give {', '.join(names[:-1])} and {names[-1]}.",
        steps=plan["steps"],
        reference=reference,
        ordered=name in ("inventory", "churn"),
        spread=spread,
    )


class _Workload(Task):
    def expected(self, inputs):
        return self.reference(next(iter(inputs.values())).parent)


_STATUS = 'Leave out the unchanged; a status is "new", "removed" or "changed". '
WORKLOADS = [
    _workload("inventory", "sku margin"),
    _workload(
        "logins", "event_id burst_count", "The span leaves out its start. Keep only the flagged logins. "
    ),
    _workload("churn", "account mrr"),
    _workload(
        "permissions",
        "id resource effect",
        "Make a row for each person and each resource on which a rule covers them, denied ones too. ",
        node_id=["id"],
    ),
    _workload("migration", "tenant row_id status", _STATUS, key=["tenant", "row_id"]),
    _workload("licenses", "email status", _STATUS, key=["email"]),
    _workload("orders", "order customer sku quantity"),
]
CASES = {task.name: task for task in WORKLOADS} | TASKS
SETS = {
    "standard": [*(task.name for task in WORKLOADS), *RECIPES],
    "easy": [
        "average_fare",
        "runs_by_eligibility",
        "correlation",
        "matches_in_two_years",
        "idle_orchestras",
        "courses_per_teacher",
        "three_teams",
        "stack_cars",
        "crime_by_decade",
        "first_per_key",
        "month_end_close",
        "top_issuer",
        "top_five_countries",
        "dollar_revenue",
    ],
    "workloads": [task.name for task in WORKLOADS],
    "recipes": list(RECIPES),
    "all": list(CASES),
}


def choose(names):
    """The tasks that these names of cases and sets stand for, each once."""
    return [CASES[case] for case in dict.fromkeys(c for name in names for c in SETS.get(name, [name]))]
