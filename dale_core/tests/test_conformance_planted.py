"""Faults that leave the example right and raise no exception, each beside the sound code that must pass."""

import os
import sys
from dataclasses import replace
from typing import Literal

import fake_plugins
import polars as pl
import pytest
from pydantic import Field

import dale
from dale.testing import check

machine = fake_plugins.machine

SALES = [{"shop": "north", "units": 4}, {"shop": "south", "units": 5}]
GIVES = [row | {"made": row["units"] * 2} for row in SALES]


class Params(dale.NewHandleParams):
    handle: dale.ListHandle
    field: dale.FieldName


def doubled(column):
    wide = column.numbers().cast(pl.Float64) * 2
    column.reject(wide.abs() >= 2**62, "is too large to double.", dale.NumberOverflowError)
    return column.numbers() * 2


def primitive(before=None, make=doubled, schema=Params, gives=GIVES, doc="Double a number.", **options):
    """A primitive that adds `make(column)`, to its input or to what `before(table, params)` gives."""

    def fn(registry, params):
        table = registry.data(params.handle)
        changed = before and before(table, params)
        table = changed if isinstance(changed, dale.Table) else table
        return table.with_columns(dale.Column("made", make(table.column(params.field))))

    fn.__doc__ = doc
    example = dale.Example({"handle": "sales", "field": "units"}, gives, {"sales": SALES})
    options = {"bounded_by_input": True, "creates_handle": True, "example": example, **options}
    return dale.Primitive("double", fn, schema, **options)


def caught(spec, name, said):
    report = check(spec)
    assert report.failed == {name}, report
    assert said in str(report), report


def passes(spec):
    report = check(spec)
    assert report.passed, report
    return report


def test_the_sound_one_passes_and_its_refusals_are_counted():
    report = passes(primitive(needs="carried", says=lambda params: f"double {params.field}"))
    assert 0 < report.refused["double"] < report.cases["double"] / 2
    assert f"{report.refused['double']} refused" in str(report) and not report.notes


def refuse_unless(fits):
    def before(table, params):
        if not fits(table.height):
            raise dale.InvalidParamsError("That is the wrong number of rows.")

    return before


def test_refusing_every_input_over_two_rows():
    caught(primitive(refuse_unless(lambda rows: rows <= 2)), "coverage", "wrong number of rows")


def test_needing_a_pair_of_rows_or_unique_keys_is_no_fault():
    assert "It refused all" in str(passes(primitive(refuse_unless(lambda rows: rows == 2))))
    passes(primitive(lambda table, _: dale.require_unique(table.columns(["shop"]), "sales")))


class Rounding(dale.Params):
    way: Literal["up", "down"] = "up"


class Options(Params):
    mode: Literal["plain", "fancy"] = "plain"
    strict: bool = False
    every: int = Field(1, ge=0)
    label: dale.FieldName | None = None
    rounding: list[Rounding] = Field([Rounding()])


@pytest.mark.parametrize(
    ("crash", "said"),
    [
        (lambda params: {"plain": 1}[params.mode], "mode='fancy'"),
        (lambda params: params.strict and [][0], "strict=True"),
        (lambda params: 10 // params.every, "every=0"),
        (lambda params: params.label and params.label + 1, "label='shop'"),
        (lambda params: params.rounding[0], "rounding=[]"),
    ],
)
def test_a_crash_on_an_option_that_the_example_leaves_alone(crash, said):
    caught(primitive(lambda _, params: crash(params), schema=Options), "errors", said)


def test_an_option_that_its_type_refuses_is_not_tried():
    passes(primitive(lambda _, params: [1, 2][min(params.every, 1)] / (params.every + 1), schema=Options))


def drop_gaps(table, params):
    return table.take(table.column(params.field).values.is_not_null())


@pytest.mark.parametrize("doc", ["Double a number.", "Double a number. A missing one is never dropped."])
def test_dropped_null_rows(doc):
    caught(primitive(drop_gaps, doc=doc), "missing", "It drops rows")


def test_rows_may_be_dropped_by_a_filter_or_where_that_is_said():
    passes(primitive(drop_gaps, doc="Double a number. Rows where it is missing are left out."))
    passes(primitive(lambda table, params: table.take(table.column(params.field).numbers() > 0)))


def stating(*made):
    return [row | {"made": each} for row, each in zip(SALES, made, strict=True)]


@pytest.mark.parametrize(
    ("make", "gives"),
    [
        (lambda numbers: numbers * 2, GIVES),
        (lambda numbers: numbers.cum_sum(), stating(4, 9)),
        (lambda numbers: numbers * numbers, stating(16, 25)),
        (lambda numbers: numbers * 100 / 8, stating(50.0, 62.5)),
    ],
)
def test_integer_wraparound(make, gives):
    caught(
        primitive(make=lambda column: make(column.numbers()), gives=gives), "numbers", "wraps whole numbers"
    )


def test_a_remainder_or_a_cap_is_no_wraparound():
    passes(primitive(make=lambda column: column.numbers() % 7, gives=stating(4, 5)))
    passes(primitive(make=lambda column: column.numbers().clip(-(10**9), 10**9) * 2))


def test_infinity_from_a_division():
    caught(primitive(make=lambda c: 20 / c.numbers(), gives=stating(5.0, 4.0)), "numbers", "an infinity")


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_printing_rows(stream, capsys):
    caught(primitive(lambda table, _: print(table.frame, file=getattr(sys, stream))), "privacy", "it printed")
    assert capsys.readouterr() == ("", "")


def test_printing_no_values_gets_advice():
    assert "It printed: working" in str(passes(primitive(lambda *_: print("working"))))


@pytest.mark.parametrize(
    "read",
    [
        lambda: os.getenv("SALES_RATE"),
        lambda: os.environ.get("SALES_RATE"),
        lambda: "SALES_RATE" in os.environ,
    ],
)
def test_reading_an_environment_variable(read):
    spec, line = primitive(lambda *_: read()), read.__code__.co_firstlineno
    caught(spec, "isolation", f"variable SALES_RATE at test_conformance_planted.py:{line}")
    passes(replace(spec, reaches=("environment",)))


def compare_in_python(table, params):
    rows = range(table.height)
    return sum(a < b for a in rows for b in rows)


def compare_in_polars(table, params):
    rows = pl.int_range(table.height, eager=True).to_frame("a")
    return rows.join(rows, how="cross").filter(pl.col("a") < pl.col("a_right")).height


@pytest.mark.parametrize("compare", [compare_in_python, compare_in_polars])
def test_unpriced_quadratic_work(compare):
    caught(primitive(compare), "estimates", "Four times the rows")


def test_quadratic_work_may_be_priced():
    def pairs(registry, params):
        table = registry.data(params.handle)
        return dale.CostEstimate(table.height**2, table.nbytes + 64 * table.height)

    passes(primitive(compare_in_python, cost_estimator=pairs))


@pytest.mark.parametrize("clipped", [slice(4), slice(-4, None)])
def test_a_clipped_cell_in_an_error(clipped):
    def refuse_repeats(table, params):
        shops = table.column("shop").text().drop_nulls()
        if shops.is_duplicated().any():
            raise dale.DuplicateKeyError(f"{shops[0][clipped]}... is repeated.")

    caught(primitive(refuse_repeats), "privacy", "A cell value is in an error")


@pytest.mark.parametrize(
    "touch",
    [
        lambda frame, path: frame.write_csv(path),
        lambda frame, path: frame.write_parquet(file=str(path)),
        lambda frame, path: frame.lazy().sink_ipc(path),
        lambda frame, path: pl.read_csv(path),
    ],
)
def test_a_file_written_or_read_by_polars(touch, tmp_path):
    write_csv = pl.DataFrame.write_csv
    spec = primitive(lambda table, _: touch(table.frame, tmp_path / "copy"))
    caught(spec, "isolation", f"{tmp_path / 'copy'} at test_conformance_planted.py:")
    assert list(tmp_path.iterdir()) == [] and pl.DataFrame.write_csv is write_csv


def test_a_declared_reach_allows_that_and_no_other(tmp_path):
    spec = primitive(lambda *_: (tmp_path / "cache").write_text("kept"))
    caught(replace(spec, reaches=("environment",)), "isolation", "reaches=['files']")
    passes(replace(spec, reaches=("files",)))


def by_value(column):
    return doubled(column) if len(column.values) else column.values.cast(pl.String)


def test_a_type_that_depends_on_the_rows():
    caught(primitive(make=by_value, needs="carried"), "types", "for empty tables of the same types")
    passes(primitive(make=by_value, needs="carried", data_typed=True))
    # With none of the newer declarations, its author may never have met the rule.
    assert "data_typed=True" in "".join(passes(primitive(make=by_value)).notes)


def test_needs_that_are_too_few():
    def distinct(table, params):
        return table.take(table.frame.is_unique()) if table.height else table

    caught(primitive(needs="named"), "claims", "needs='named'")
    caught(primitive(consults=lambda params: [params.handle]), "claims", "only consults")
    caught(primitive(distinct, needs="carried"), "claims", "needs='carried'")


def test_decimals_that_lose_their_places():
    def squared(column):
        column.reject(column.numbers().abs() > 10**9, "is too large.")
        return column.exact() * column.exact()

    caught(primitive(make=squared, gives=stating(16, 25), decimals=True), "numbers", "5.62 for decimals")
    passes(primitive(make=squared, gives=stating(16, 25)))


def test_a_step_that_cannot_be_split_by_row():
    def counted(column):
        return pl.int_range(1, len(column.values) + 1, eager=True)

    passes(primitive(splits=lambda params: dale.ByRow()))
    caught(
        primitive(make=counted, gives=stating(1, 2), splits=lambda params: dale.ByRow()), "splits", "pieces"
    )


def test_words_that_fail():
    caught(primitive(says=lambda params: params.missing), "claims", "AttributeError")


FORMAT = '''
import dale, polars as pl

class Load(dale.NewHandleParams):
    file: dale.InputFile

class Save(dale.Params):
    handle: dale.ListHandle
    destination: dale.OutputFile

@dale.primitive("load_bars", Load, bounded_by_input=True, creates_handle=True, reads=[".bars"],
    example=dale.Example({"file": "pets"}, [{"pet": "cat"}], files={"pets.bars": "pet\\ncat\\n"}))
def load(registry, params):
    """Load a file of bars."""
    with registry.files.open(params.file) as file:
        try:
            return pl.read_csv(file.read(), separator="|", infer_schema=False)
        except pl.exceptions.PolarsError:
            raise dale.LoadError("It is not a file of bars.") from None

@dale.primitive("save_bars", Save, writes=[".bars"], example=dale.Example(
    {"handle": "pets", "destination": "out"}, None, {"pets": [{"pet": "cat", "age": 3}]},
    outputs=("out.bars",)))
def save(registry, params):
    """Write a file of bars."""
    columns = registry.data(params.handle).columns()
    frame = dale.Table.of(dale.Column(c.name, dale.to_text(c.values)) for c in columns).frame
    with registry.files.write(params.destination) as file:
        WRITE
    return dale.PrimitiveOutput()

@dale.hookimpl
def dale_primitives():
    return [load, save]
'''


@pytest.mark.parametrize(
    ("write", "said"),
    [
        ("frame.write_csv(file, separator='|')", "passes"),
        ("frame.write_csv(file, separator='|', quote_style='never')", "given:  text with quotes"),
        ("frame.write_csv(file, separator='|'); file.write(b'|||')", "load_bars cannot read what it wrote"),
        ("frame.head(100).write_csv(file, separator='|')", "It wrote 240 rows, and load_bars read 100"),
        ("frame.write_csv(file, separator='|', null_value='None')", "[round_trip] It wrote"),
    ],
)
def test_an_exporter_is_read_back_by_its_loader(machine, write, said):
    machine.install("acme-bars", FORMAT.replace("WRITE", write))
    ran = machine.dale("check", "acme-bars")
    assert ran.status == (said != "passes") and said in ran.out, ran.out
