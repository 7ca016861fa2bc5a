"""What a task can do with its rows. Each runs on a worker."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

import dale
from dale_dask.parcels import Report, Result
from dale_dask.task import Task
from dale_dask.unread import UnreadError, unreadable

Tables = Sequence[dale.Table]
_SAMPLE = 400
_FIRST_ROWS = 10_000


def keep(task: Task, tables: Tables) -> Result:
    """Store the rows."""
    frame, result = dale.in_place_order(tables[0]).frame, Result()
    report = result.report
    report.widths = {values.name: dale.size_of(values) for values in frame}
    report.schema = dict(dale.without_place(tables[0]).schema)
    if dale.PLACE in frame.columns and frame.height:
        report.span = frame[dale.PLACE][-1] + 1
        report.ties = frame.select(pl.col(dale.PLACE).rle().struct.field("len").max()).item()
    return result.add(frame, sum(report.widths.values()))


def slices(count: int, task: Task, tables: Tables) -> Result:
    """Store the rows as so many parcels."""
    frame, result = tables[0].frame, Result()
    length = frame.height // count + 1
    for number in range(count):
        result.add(frame.slice(number * length, length))
    return result


def count(below: Sequence[int], task: Task, tables: Tables) -> Result:
    """Count the rows, or those before each of these places."""
    counts = [(pl.col(dale.PLACE) < place).sum().alias(str(n)) for n, place in enumerate(below)]
    result = Result()
    result.report.rows = list(tables[0].rows.run(tables[0].lazy.select(counts or pl.len())).row(0))
    return result


def weigh(task: Task, tables: Tables) -> Result:
    """Measure the rows, and keep none."""
    return Result(report=Report(result=dale.without_place(tables[0]).nbytes))


def apply(stage: dale.Stage, fields: Sequence[str] | None, task: Task, tables: Tables) -> Result:
    """Run the step, and store these fields of its result. With `fields` empty, only its errors count."""
    made = task.step.run(stage, tables)
    if fields is not None and not fields:
        return Result()
    schema = dict(dale.without_place(made).schema)
    if fields is not None:
        made = made.keeping({*fields, dale.PLACE}.__contains__)
    result = keep(task, [task.after_chain(made, task.job.tail)])
    result.report.schema = schema
    return result


def apply_beside_first(parts: int, fields: Sequence[str], task: Task, tables: Tables) -> Result:
    """Like `apply`, for all of the first input. Its rows take turns with the parts of the second."""
    first = dale.without_place(tables[0])
    places = pl.int_range(first.height, eager=True) * parts + task.numbers[1]
    return apply("broadcast_first", fields, task, [dale.with_place(first, places), tables[1]])


def try_beside(
    whole: int,
    shape: dale.Table,
    rows: int,
    counted: bool,
    widths: Mapping[str, float],
    task: Task,
    tables: Tables,
) -> Result:
    """Plan the step on these rows and a stand-in for its other table.

    The report's result says whether that was enough, and what the step decided.
    """

    def beside(own: dale.Table, other: dale.Table) -> dale.Table:
        if whole:
            return task.step.run("broadcast", [other, own])
        first = dale.with_place(own, dale.row_numbers(own.height).cast(pl.Int64))
        return task.step.run("broadcast_first", [first, other])

    if tables[0].height > 4 * _FIRST_ROWS:
        # A key that repeats mostly does so early, and the error costs less there.
        beside(tables[0].head(_FIRST_ROWS), shape)
    try:
        made = beside(tables[0], unreadable(shape, rows, counted, widths))
    except (UnreadError, dale.CostGateError):
        return Result(report=Report(result=(False, beside(tables[0], shape).decisions)))
    return Result(report=Report(result=(made.max_rows <= rows, made.decisions)))


def scatter(side: int, merged: bool, buckets: int, task: Task, tables: Tables) -> Result:
    """Deal the rows into buckets by key."""
    name = dale.hidden_name()
    table = task.step.hashed(side, tables[0], name, merged)
    bucket = ((pl.col(name) // 2**32) % buckets).cast(pl.UInt32)
    return dealt(table.extended(table.lazy.with_columns(bucket)).frame, name, buckets)


def sift(side: int, task: Task, tables: Tables) -> Result:
    """Store the rows, less those whose key the sieve shows that the other side lacks."""
    name = dale.hidden_name()
    table = task.step.hashed(side, tables[0], name)
    sieve: pl.Series = task.extra.frame().to_series()

    def passes(numbers: pl.Series) -> pl.Series:
        return sieve.gather(numbers)

    kept = _slot(pl.col(name), len(sieve)).map_batches(passes, pl.Boolean, is_elementwise=True)
    return keep(task, [table.extended(table.lazy.filter(kept).drop(name))])


def start(key: str | None, task: Task, tables: Tables) -> Result:
    """Store the step's partial results. The report has the least and the greatest of a whole-number `key`."""
    result = apply("start", None, task, tables)
    if key and (keys := result.frame()[key]).len() and not keys.has_nulls():
        result.report.result = keys.min(), keys.max()
    return result


def cut_at(field: str, starts: Sequence[int], task: Task, tables: Tables) -> Result:
    """Deal the rows into the ranges of a whole number that have these starts."""
    frame, name = tables[0].frame, dale.hidden_name()
    bucket = pl.Series(starts, dtype=pl.Int64).search_sorted(frame[field], "right") - 1
    return dealt(frame.with_columns(bucket.alias(name)), name, len(starts))


def slots(side: int, size: int, task: Task, tables: Tables) -> Result:
    """The slots of a sieve that these rows' keys fill."""
    name = dale.hidden_name()
    table = task.step.hashed(side, tables[0], name)
    return Result().add(table.rows.run(table.lazy.select(slot=_slot(pl.col(name), size))))


def sieve_of(size: int, *filled: Result) -> Result:
    """True at each slot that a key fills."""
    sieve = pl.zeros(size, pl.Boolean, eager=True)
    return Result().add(sieve.scatter(pl.concat(r.frame() for r in filled)["slot"], True).to_frame())


def sample(task: Task, tables: Tables) -> Result:
    """A sample of the sort keys, each with the number of rows that it stands for."""
    ranks, _ = _ranks(task, tables[0])
    count = min(ranks.height, _SAMPLE)
    weight = pl.lit(ranks.height // max(count, 1), pl.Int64)
    return Result().add(ranks.sample(count, seed=0).with_columns(weight=weight))


def edges_of(buckets: int, descending: Sequence[bool], *samples: Result) -> Result:
    """The keys that cut the rows into ranges of about one size."""
    found = pl.concat(each.frame() for each in samples)
    found = found.sort(found.columns[:-1], descending=[*descending, False], nulls_last=True)
    share = pl.col("weight").cum_sum() * buckets // (pl.col("weight").sum() + 1)
    return Result().add(found.filter(share != share.shift(fill_value=0)).drop("weight"))


def cut(buckets: int, task: Task, tables: Tables) -> Result:
    """Deal the rows into the ranges between the edges."""
    (ranks, descending), edges = _ranks(task, tables[0]), task.extra.frame()
    if not descending:
        bucket = edges.to_series().search_sorted(ranks.to_series(), "left")
    else:
        both = pl.concat([ranks, edges])
        by = pl.arg_sort_by(
            both.columns, descending=[*descending, False], nulls_last=True, maintain_order=True
        )
        order = both.select(by).to_series()
        is_edge = order >= ranks.height
        bucket = pl.zeros(ranks.height, pl.UInt32, eager=True)
        bucket.scatter(order.filter(~is_edge), is_edge.cum_sum().filter(~is_edge))
    name = dale.hidden_name()
    return dealt(tables[0].frame.with_columns(bucket.alias(name)), name, buckets)


def judge(rule: dale.Rule, position: int, *heard: Result) -> dale.DaleError | None:
    """A rule's verdict on the evidence from every part."""
    frames = [frame for each in heard if (frame := each.frame(position)).width]
    try:
        if frames:
            rule.apply(pl.concat(frames))
    except dale.DaleError as error:
        return error
    return None


def _slot(number: pl.Expr, size: int) -> pl.Expr:
    return (number % size).cast(pl.UInt32)


def _ranks(task: Task, table: dale.Table) -> tuple[pl.DataFrame, list[bool]]:
    """The stand-ins that the job's step sorts by, if it has one, and then the place."""
    split = task.step.split if task.job.link else None
    table.rows.build()
    query = dale.Query(table)
    terms, descending = dale.sort_terms(split.keys if isinstance(split, dale.InOrder) else [], query)
    named = [replace(term, name=f"k{n}") for n, term in enumerate([*terms, query.field(dale.PLACE)])]
    return query.select(named).frame, descending


def dealt(frame: pl.DataFrame, bucket: str, buckets: int) -> Result:
    """A parcel for each number that the field `bucket` can have."""
    # Rows that fit in the processor's cache are dealt much faster.
    runs = [
        run.partition_by(bucket, as_dict=True, include_key=False)
        for run in frame.iter_slices(max(2**17, 4096 * buckets))
    ]
    result, none = Result(), frame.clear().drop(bucket)
    for number in range(buckets):
        result.add(pl.concat([none, *(run.pop((number,), none) for run in runs)]))
    return result


def check_again(task: Task, tables: Tables) -> Result:
    """Run a check on the rows that failed it, so that its error counts and holds them all."""
    task.step.run("run", [dale.without_place(tables[0])])
    return Result()


def keep_bare(task: Task, tables: Tables) -> Result:
    """Store a range of rows, which no longer need their places."""
    return keep(task, [dale.without_place(tables[0])])
