"""Forty everyday tasks, each with the primitives that a good plan needs. The labels are model-labelled."""

import re

import dale

_TASKS = """
What did a passenger pay on average?
-> aggregate
Compare mean runs scored between players who are eligible and those who are not.
-> aggregate
How much does the price move from one day to the next, in percent? Give the mean and standard deviation.
-> window_compute select_fields aggregate
How many fares are outliers by the 1.5 IQR rule, and what are the lowest and highest of them?
-> window_compute filter_where aggregate
How strongly is height correlated with weight?
-> aggregate
Are the fares normally distributed? Use Shapiro-Wilk.
->
Replace missing prices by the mean, split prices into quartiles and say how many fall in each.
-> window_compute select_fields aggregate
Which issuing country appears on the most payments?
-> aggregate top_k
Where is the share of fraudulent value highest, by country?
-> aggregate select_fields top_k
For a 10 euro credit payment, what does this card scheme charge on average?
-> filter_where select_fields aggregate
List the fee rules for account type R and indicator B; an empty list means that any value applies.
-> filter_where
Which fee rules applied to this merchant in March, given its volume and fraud level?
-> filter_where aggregate join
How many matches took place in 2013 or 2016?
-> filter_where aggregate
Name the orchestras that have never given a performance.
-> join
Show each teacher's name with how many courses they teach.
-> join aggregate
Which airport is busiest, counting arrivals and departures together?
-> unpivot aggregate top_k
For each return flag and line status, sum and average quantity, price and discount, and count the lines.
-> select_fields aggregate sort_by
By priority, how many orders have at least one line delivered late?
-> filter_where join aggregate
Add up the discounts on small orders shipped during 1994.
-> filter_where select_fields aggregate
What revenue comes from lines whose quantity is below a fifth of the average for that part?
-> window_compute filter_where aggregate
Prices in this tab-separated file look like $3.50. What is the total revenue?
-> select_fields aggregate
Give just the shooting accuracy of England, Italy and Russia.
-> filter_where select_fields
For every month, find the final day on which there was trading.
-> select_fields top_k
Remove the empty columns, then put the two car tables one under the other.
-> select_fields concat
Total each kind of crime over each decade.
-> select_fields aggregate
Which days are missing from this daily series?
-> window_compute filter_where
Remove duplicates, leaving the earliest record for each id.
-> top_k
Update the master list with the changes in today's download.
-> join concat
Which five countries sold the most?
-> aggregate top_k
Who among the employees looks after the most customers?
-> join aggregate top_k
Match the bank statement to the ledger by amount, within five days, using each line once, and show what is
left over.
-> reconcile
Turn each payment into euros at the most recent rate up to its date, and total them per office.
-> join select_fields aggregate
Make an ageing report: what each customer owes, by how long it is overdue.
-> select_fields aggregate
Work out the profit realised on these trades, selling the oldest shares first.
-> window_compute join select_fields aggregate
For each company name, find the closest spelling in the other list.
-> join
From this raw SSH log, which addresses failed to log in most often?
-> select_fields filter_where aggregate top_k
Break each user's clicks into visits wherever they pause for half an hour, and time each visit.
-> sessionize aggregate select_fields
Spot password spraying: sources that try unusually many different users within five minutes, past three
sigma.
-> select_fields aggregate window_compute filter_where
Label every address in the log with the subnet that it belongs to.
-> join
In this CloudTrail JSON, find console sign-ins that did not use MFA.
-> flatten_json filter_where
"""
TASKS = {" ".join(task.split()): needs for task, needs in re.findall(r"(?s)(.+?)\n->([^\n]*)", _TASKS)}


def model_steps(plan):
    """A plan as a model would send it to `dale ask`, where the host has loaded the files and will export."""
    steps, renamed = [], {}
    for step in plan["steps"]:
        step = {
            key: renamed.get(value, value) if key.endswith("handle") else value for key, value in step.items()
        }
        if "file" in step and step.keys() - {"primitive", "file", "name", "description", "intent"}:
            # A load with options is the model's to make, under a name that is still free.
            renamed[step["name"]] = step["name"] = f"{step['name']}_again"
        if "name" in step and step["name"] != step.get("file"):
            steps.append(step)
    return steps


def listed(request):
    """The primitives that a first request shows in full, and those that it only names."""
    catalog = request["messages"][1]["content"].partition("\nHandles:")[0]
    in_full, _, named = catalog.partition("\nAlso callable")
    return set(re.findall(r"^(\w+)\(", in_full, re.M)), set(re.findall(r"\w+", named.partition("\n")[2]))


_VERBS = ["score", "convert", "detect", "rank", "clean", "merge", "forecast", "sample", "validate", "count"]
_TOPICS = ["invoice", "genome", "route", "tweet", "ledger", "image", "patient", "stock", "sensor", "contract"]


class _CrowdParams(dale.NewHandleParams):
    handle: dale.ListHandle
    field: dale.FieldName
    threshold: float = 0.5
    as_: dale.NewField


class _CrowdFilterParams(_CrowdParams):
    where: dale.Predicate | None = None


def crowded_catalog():
    """The installed catalog with 500 more primitives and 500 more functions, worded to compete with it."""

    def invent(number):
        verb, topic, family = _VERBS[number % 10], _TOPICS[number // 10 % 10], number // 10

        def work(registry, params):
            return registry.data(params.handle)

        work.__doc__ = f"{verb.title()} each {topic} row by a field, and add the result as a new field."
        return dale.Primitive(
            f"{verb}_{topic}_{number}",
            work,
            _CrowdParams if number % 3 else _CrowdFilterParams,
            bounded_by_input=True,
            creates_handle=True,
            keywords=f"{verb} {topic}",
            distribution=f"acme-{topic}-{family}",
        )

    def invent_record(number):
        verb, topic = _VERBS[number % 10], _TOPICS[number // 10 % 10]
        kind = dale.Function if number % 5 else dale.MeasureFunction
        signature, summary = f"{topic}_{verb}_{number}(field)", f"the {verb} of a {topic}"
        return kind(signature, summary, lambda x: x.expr.max(), "float", "float", keywords=topic)

    catalog = dale.Catalog.discover().with_primitives(*map(invent, range(500)))
    return catalog.with_functions(*map(invent_record, range(500)))
