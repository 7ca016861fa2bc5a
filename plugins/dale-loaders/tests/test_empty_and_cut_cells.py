"""Empty cells that stand for the label above, and a last cell that was cut short."""

import pytest
from grid_files import load, rows

import dale

OUTLINE = "area,town,shop,n\nNorth,Ayr,a,10\n,,b,20\n,Rye,c,1\n,,d,2\nSouth,Ely,e,5\n,,f,7\n"


def total_by(path, *by, **params):
    steps = [
        {"primitive": "load_csv", "file": "t", "name": "rows", **params},
        {
            "primitive": "aggregate",
            "handle": "rows",
            "name": "sums",
            "by": list(by),
            "measures": [{"fn": "sum", "field": "n", "as": "n"}],
        },
    ]
    return [list(row.values()) for row in dale.run_plan({"version": 1, "steps": steps}, t=path).value]


def test_labels_written_once_stop_and_both_repairs_work():
    with pytest.raises(dale.LoadError, match=r'line 3. Set fill_down to \["area", "town"\]'):
        load(OUTLINE)
    filled = load(OUTLINE, fill_down=["area", "town"])
    assert filled.frame["area"].to_list() == ["North"] * 4 + ["South"] * 2
    assert filled.frame["town"].to_list() == ["Ayr", "Ayr", "Rye", "Rye", "Ely", "Ely"]
    assert load(OUTLINE, fill_down=[]).frame["area"].null_count() == 4
    with pytest.raises(dale.FieldNotFoundError):
        load(OUTLINE, fill_down=["region"])


def test_a_single_label_may_be_written_once_too():
    text = "area,shop,n\nNorth,a,1\n,b,2\n,c,4\n"
    with pytest.raises(dale.LoadError, match="fill_down"):
        load(text)
    assert load(text, fill_down=["area"]).frame["area"].to_list() == ["North"] * 3


@pytest.mark.parametrize("size", [3, 40_000])
def test_only_a_plan_that_uses_the_labels_stops(tmp_path, size):
    path = tmp_path / "t.csv"
    groups = (f"group {g},first shop,1\n" + ",another shop,1\n" * (size // 100 + 2) for g in range(200))
    path.write_text("area,shop,n\n" + "".join(groups))
    assert total_by(path) == [[200 * (size // 100 + 3)]]
    with pytest.raises(dale.LoadError, match="fill_down"):
        total_by(path, "area")
    assert total_by(path, "area", fill_down=["area"]) == [[f"group {g}", size // 100 + 3] for g in range(200)]


@pytest.mark.parametrize(
    "text",
    [
        "team,who\nA,Al\n,Bo\nB,Cy\nA,Di\n",
        "team,who\nA,Al\nA,Bo\n,Cy\n,Di\nB,Ed\n,Flo\n",
        "who,note,n\nAl,late,1\nBo,,2\nCy,,9\nDi,ill,4\nEd,,5\n",
        "fee,who\n1.50,Al\n,Bo\n2.25,Cy\n,Di\n",
    ],
)
def test_other_gaps_are_missing_values(text):
    assert load(text).height == text.count("\n") - 1


@pytest.mark.parametrize(
    ("whole", "cut", "count"),
    [("10.50", "1", 4), ("10.50", "10.5", 4), ("2025-01-15", "2025-01-1", 2), ("paid", "", 20)],
)
def test_a_last_cell_that_is_cut_short_stops_and_both_repairs_work(whole, cut, count):
    text = "k,v\n" + f"a,{whole}\n" * count + f"b,{cut}"
    with pytest.raises(dale.LoadError, match=f"line {count + 2} .* cut short"):
        load(text)
    assert load(text, footer_rows=1).height == count
    assert load(text, short_rows="keep").height == load(text + "\n").height == count + 1


@pytest.mark.parametrize("end", ["9.25", "9.125", "n/a"])
def test_a_whole_last_cell_needs_no_line_end(end):
    assert len(rows("k,v\n" + "a,10.50\n" * 5 + f"b,{end}")) == 7
