"""What does not fit is refused with its cause, and outputs are whole or untouched."""

import polars as pl
import pytest
from cluster_cases import TABLES, join, measures, step

import dale
from dale_dask.moves import Moves
from dale_dask.runner import Runner
from dale_dask.workers import Workers

ROWS = pl.select(id=pl.int_range(120_000)).with_columns(
    shop=pl.when(pl.col("id") % 2 == 0).then(0).otherwise("id"), price=pl.col("id") % 9
)
SORTED = step("sort_by", keys=["price"])


@pytest.fixture
def sales(tmp_path):
    ROWS.write_parquet(tmp_path / "sales.parquet")
    return tmp_path / "sales.parquet"


@pytest.fixture
def cramped(spread, monkeypatch):
    """Runs steps as if no worker had room for half of `ROWS`."""
    start = Workers.__init__

    def with_little_room(self, *arguments):
        start(self, *arguments)
        self.room = 900_000

    monkeypatch.setattr(Workers, "__init__", with_little_room)
    return lambda *steps, **data: spread(*steps, piece_bytes=500_000, **data)


@pytest.mark.parametrize(
    "common",
    [
        step("aggregate", by=["price"], measures=measures("sum", "max", field="shop")),
        step("top_k", k=2, keys=["price"], by=[{"fn": "least", "args": [{"field": "shop"}, 1]}]),
        step("sort_by", keys=["shop"]),
        join(),
    ],
    ids=lambda common: common["primitive"],
)
def test_one_key_on_half_the_rows(common, cramped, whole, sales):
    data = {"sales": sales} | ({"shops": pl.DataFrame({"shop": [3, 0]})} if "on" in common else {})
    assert cramped(common, **data).table.equals(whole(common, **data).table)


def test_a_key_that_must_stay_together_and_does_not_fit_is_named(cramped, sales):
    ranks = step("window_compute", group_by=["shop"], fn="row_number", **{"as": "n"})
    with pytest.raises(dale.RegistryLimitError, match=r"Step 1 .*One value of shop.* about 5\d% of the rows"):
        cramped(ranks, sales=sales)


def pivot(handle):
    return step("pivot", handle, by=["id"], columns="price", measure={"fn": "sum", "field": "shop"})


def below(most):
    return step("filter_where", predicate=["id", "<", most])


@pytest.mark.parametrize(
    "before",
    [
        [SORTED],
        [below(100_000)],
        [below(30_000), step("concat", None, handles=["s1", "sales"])],
        [join(right="sales", on=["id"], how="left")],
        [join(right="sales", on=["id"])],
        [step("aggregate", by=["id", "shop", "price"])],
        [join(right="prices", on=["price"]), {**below(100_000), "handle": "s1"}],
    ],
    ids=lambda steps: "+".join(each["primitive"] for each in steps),
)
def test_a_step_that_cannot_split_is_refused_before_step_one(before, cramped, sales, monkeypatch):
    take, count = Runner.take, len(before)

    def only_loads(self, call, *rest):
        assert call.references.inputs
        return take(self, call, *rest)

    monkeypatch.setattr(Runner, "take", only_loads)
    data = {"prices": pl.DataFrame({"price": range(8)})} if "prices" in repr(before) else {}
    with pytest.raises(
        dale.RegistryLimitError, match=rf"Step {count + 1} \(pivot\): The step cannot be split"
    ):
        cramped(*before, pivot(f"s{count}"), sales=sales, **data)


def test_one_that_fits_after_a_filter_is_gathered(cramped, whole, sales):
    steps = below(50), pivot("s1")
    assert cramped(*steps, sales=sales).table.equals(whole(*steps, sales=sales).table)


def test_one_that_fits_after_a_large_join_is_gathered(cramped, whole, sales):
    shifted = {"left": "id", "right": {"fn": "add", "args": [{"field": "id"}, 119_950]}}
    steps = join(right="sales", on=[shifted]), pivot("s1")
    assert cramped(*steps, sales=sales).table.equals(whole(*steps, sales=sales).table)


def test_one_that_fits_because_its_text_is_short_is_gathered(cramped, whole, tmp_path):
    text = pl.when(pl.col("id") < 5_000).then(pl.lit("")).otherwise(pl.format("{}" + "x" * 900, "id"))
    ROWS.head(10_000).with_columns(shop=text).write_parquet(sales := tmp_path / "sales.parquet")
    steps = below(5_000), {**pivot("s1"), "measure": {"fn": "count", "field": "shop"}}
    assert cramped(*steps, sales=sales).table.equals(whole(*steps, sales=sales).table)


def test_a_step_that_one_worker_takes_whole_need_not_fit_on_the_driver(spread, sales, tmp_path):
    running = step("window_compute", fn="sum", field="price", frame="running", **{"as": "so_far"})
    limits = dale.RegistryLimits(max_total_bytes=2_000_000)
    spread(running, piece_bytes=2_000_000, sales=sales, limits=limits, out=f"{tmp_path}/sums/")
    assert pl.read_parquet(tmp_path / "sums")["so_far"].equals(ROWS["price"].cum_sum())


def test_the_keys_of_groups_are_counted_on_the_workers(cramped, sales, tmp_path, monkeypatch):
    monkeypatch.setattr("dale.plans.run._FETCHED_BYTES", 0)
    monkeypatch.setattr(Moves, "fetch", lambda *arguments: pytest.fail("rows were fetched"))
    steps = step("group_by", key_fields=["shop"]), step("to_list", "s1")
    log = cramped(*steps, sales=sales, out=f"{tmp_path}/rows/", log_file=tmp_path / "log").log
    assert log.entries[1].handle.size == ROWS["shop"].n_unique()


def test_stacked_codes_are_compared_on_the_workers(cramped, sales, monkeypatch):
    monkeypatch.setattr(Moves, "fetch", lambda *arguments: pytest.fail("rows were fetched"))
    stacked = step("concat", None, handles=["sales", "late"], types={"id": "text"})
    with pytest.raises(dale.TypeMismatchError, match=r"leading zeros.*'0077777'"):
        cramped(stacked, sales=sales, late=ROWS.head(1).with_columns(id=pl.lit("0077777")))


def test_one_that_fits_after_an_aggregate_is_gathered(cramped, whole, sales):
    by = [{"fn": "least", "args": [{"field": "id"}, 20_000], "as": "id"}, "price"]
    steps = step("aggregate", by=by, measures=[{"fn": "sum", "field": "shop", "as": "shop"}]), pivot("s1")
    assert cramped(*steps, sales=sales).table.equals(whole(*steps, sales=sales).table)


def test_a_size_that_takes_two_moves_to_learn_is_refused_at_the_step(cramped, sales):
    steps = step("distinct", by=["id"]), step("aggregate", "s1", by=["id", "shop", "price"]), pivot("s2")
    with pytest.raises(dale.RegistryLimitError, match=r"Step 3 \(pivot\): The step cannot be split"):
        cramped(*steps, sales=sales)


def test_the_driver_streams_one_file(cramped, whole, sales, tmp_path, monkeypatch):
    monkeypatch.setattr("dale.plans.run._FETCHED_BYTES", 0)
    answer = cramped(SORTED, sales=sales, out=tmp_path / "many.csv")
    whole(SORTED, sales=sales, out=tmp_path / "one.csv")
    assert (tmp_path / "many.csv").read_bytes() == (tmp_path / "one.csv").read_bytes()
    assert not answer.data.rows.is_built


def test_the_workers_write_a_folder_that_replaces_the_old_one(cramped, spread, whole, sales, tmp_path):
    folder = f"{tmp_path}/answer/"
    cramped(SORTED, sales=sales, out=folder)
    parts = sorted((tmp_path / "answer").iterdir())
    assert len(parts) > 2
    assert pl.read_parquet(parts).equals(ROWS.sort("price", maintain_order=True))
    with pytest.raises(dale.CheckFailedError):
        written = {"primitive": "export_handle", "handle": "sales", "destination": "answer"}
        spread(written, step("require_rows", min_rows=999), sales=TABLES["sales"], out=folder)
    assert sorted((tmp_path / "answer").iterdir()) == parts
    spread(step("top_k", k=2), sales=TABLES["sales"], out=folder)
    assert pl.read_parquet(folder).height == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["answer", "sales.parquet"]


def test_a_folder_of_other_files_or_of_the_input_is_never_replaced(spread, sales, tmp_path):
    with pytest.raises(dale.ExportError, match="holds only parts"):
        spread(SORTED, sales=sales, out=tmp_path)
    (folder := tmp_path / "parts").mkdir()
    sales.rename(folder / "part-00000.parquet")
    with pytest.raises(dale.ExportError, match="is also an input"):
        spread(SORTED, sales=folder, out=folder)


@pytest.mark.parametrize("on", [[], ["price"]], ids=str)
def test_an_approved_join_is_made_in_pieces_that_fit(on, cramped, whole, tmp_path):
    pairs = join(right="sales", on=on, expect="many_to_many")
    data = {"sales": ROWS.head(600 if on else 200), "limits": dale.RegistryLimits(max_result_rows=1000)}
    cramped(pairs, approve=lambda cost: True, out=f"{tmp_path}/pairs/", **data)
    parts = [pl.read_parquet(path) for path in sorted((tmp_path / "pairs").iterdir())]
    assert max(part.estimated_size() for part in parts) < 900_000
    assert pl.concat(parts).equals(whole(pairs, approve=lambda cost: True, **data).table)
