"""JSON arrives as written, or the error gives the line."""

import gc
import json
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dale
from dale.testing import call, run
from dale_loaders.records import batches


@pytest.fixture
def load(tmp_path):
    def load(text, **params):
        path = tmp_path / "data.json"
        path.write_text(text, encoding="utf-8", newline="")
        return run("load_json", file=path, **params)

    return load


@pytest.mark.parametrize(
    "value",
    [
        [],
        {},
        [1, 2],
        [{}, {}],
        [{"v": "7"}, {"v": 7}, {"v": True}, {"v": [7]}, {"v": {"deep": [7]}}],
        [{"n": 2**63}, {"n": -(10**40)}, {"n": 1}],
        [{"n": 2**53 + 1}, {"n": 5e-30}],
        [{"a": 1}, None, "x"],
        [{"at": "12:30:00", "day": "2024-01-02", "zip": "00501", "half": "\ud83d"}],
        [{"*": 1, "^a$": 2, "": 3, "$0": 4}],
        {"ann": "gold", "bo": "silver"},
        {"ann": {"age": 3}, "bo": {"age": 4}},
        {"total": 2, "rows": [{"id": 1}], "page": {"next": None}},
    ],
    ids=ascii,
)
def test_a_document_is_loaded_intact(load, value):
    assert repr(load(json.dumps(value, indent=1))) == repr(value)


def test_absent_keys_are_missing_and_a_late_fraction_is_kept(load):
    rows = load(json.dumps([{"n": 1}] * 300 + [{"n": 2.5, "late": "x"}]))
    assert (rows[0], rows[-1]) == ({"n": 1, "late": None}, {"n": 2.5, "late": "x"})


def test_nan_is_missing_and_infinity_is_a_number(load):
    assert load("[NaN, -Infinity, 1e999, 1.5]") == [None, float("-inf"), float("inf"), 1.5]


cells = st.recursive(
    st.none() | st.booleans() | st.integers(-3, 3) | st.sampled_from([5e-30, 2**60, "a:b", "}, {"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("xy"), inner),
    max_leaves=3,
)


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(st.lists(st.dictionaries(st.sampled_from("ab*"), cells), max_size=5))
def test_batches_give_the_table_that_all_rows_at_once_would(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "batches.json"
    path.write_text(json.dumps(rows))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batches, "_BATCH_BYTES", 0)
        assert repr(run("load_json", file=path)) == repr(dale.to_table(rows).to_python())


amounts = (
    st.none() | st.integers(-9, 9) | st.decimals(-99, 99, places=1) | st.decimals(-(10**20), 10**20, places=4)
)


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.lists(st.lists(amounts, min_size=1, max_size=3), max_size=4), st.sampled_from([0, 1 << 18]))
def test_plain_numbers_are_exact_at_any_depth(tmp_path_factory, groups, batch):
    texts = [[("null" if amount is None else str(amount)) for amount in group] for group in groups]
    lines = ['{"a": %s, "o": {"xs": [%s]}}' % (group[0], ",".join(group)) for group in texts]  # noqa: UP031
    (path := tmp_path_factory.getbasetemp() / "exact.jsonl").write_text("\n".join(lines))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batches, "_BATCH_BYTES", batch)
        assert run("load_jsonl", file=path) == [{"a": group[0], "o": {"xs": group}} for group in groups]


@pytest.mark.parametrize("extra", ["1", "NaN"])
@pytest.mark.parametrize(
    ("numbers", "types", "loaded"),
    [
        ("14.50, 3, null", {}, [Decimal("14.50"), Decimal("3.00"), None]),
        ('0.1, ""', {}, [Decimal("0.1"), None]),
        ("1.5, 1e3", {}, [1.5, 1000.0]),
        ("0.30000000000000004, 1", {}, [0.30000000000000004, 1.0]),
        ("14.50, 3", {"o.v": "float"}, [14.5, 3.0]),
        ("14.50, 3", {"o.v": "str"}, ["14.50", "3"]),
        ('"9.50", 1e2, ""', {"o.v": "decimal"}, [Decimal("9.50"), Decimal("100.00"), None]),
        ('"9", 10', {"o.v": "number"}, [9, 10]),
    ],
)
def test_how_numbers_are_typed(load, extra, numbers, types, loaded):
    rows = load(f'[{{"x": {extra}, "o": {{"v": [{numbers}]}}}}]', types=types)
    assert repr(rows[0]["o"]["v"]) == repr(loaded)


def test_numbers_inside_a_mixed_field_are_floats(load):
    assert repr(load('["x", [1.5], {"a": 2.50}]')) == "['x', [1.5], {'a': 2.5}]"


def test_an_objects_numbers_are_exact_too(load):
    assert load('{"ann": 0.10, "bo": 2}') == {"ann": Decimal("0.10"), "bo": 2}
    assert load('{"ann": [{"due": 0.1}, {"due": 2}]}') == {"ann": [{"due": Decimal("0.1")}, {"due": 2}]}


def test_types_that_cannot_hold_are_refused(load):
    with pytest.raises(dale.FieldNotFoundError, match="'price'"):
        load('[{"price": 1.5}]', types={"prise": "float"})
    with pytest.raises(dale.LoadError, match="cannot be float") as caught:
        load('[{"price": "s3cret"}]', types={"price": "float"})
    assert "s3cret" not in caught.value.safe_message


def test_blank_text_among_times_is_missing(load):
    rows = [
        {"at": at, "o": {"all": [at]}, "note": ""} for at in ("2024-01-01T09:00:00+08:00", "", "2024-01-02")
    ]
    assert load(json.dumps(rows)) == [rows[0], {"at": None, "o": {"all": [None]}, "note": ""}, rows[2]]


def test_keys_that_few_rows_share_are_marked_as_possible_values(tmp_path):
    (path := tmp_path / "people.json").write_text(
        json.dumps([{"id": 1, who: 2} for who in ("Ann", "Bo", "Cy")])
    )
    assert call("load_json", file=path)[1].data("result").unsure_names == {"Ann", "Bo", "Cy"}


@pytest.mark.parametrize("wrap", ["%s", '{"o": %s}'], ids=["fields", "parts"])
def test_missing_cells_are_priced_before_they_are_made(tmp_path, wrap):
    wide = json.dumps({f"k{n}": dict.fromkeys("abcdefgh", 1) for n in range(150)})
    (path := tmp_path / "sparse.json").write_text(f"[{wrap % wide}{',{}' * 50_000}]")
    with pytest.raises(dale.RegistryLimitError, match="once parsed"):
        run("load_json", file=path, limits=dale.RegistryLimits(max_total_bytes=50_000_000))


@pytest.mark.parametrize("extra", ["1", "NaN"])
def test_path_and_envelope_pick_a_part(load, extra):
    text = '{"took": %s, "pages": [{"n": 2, "rows": [{"id": 1}, {"id": 2}]}]}' % extra  # noqa: UP031
    rows = [{"id": 1}, {"id": 2}]
    assert load(text, path=["pages", 0, "rows"]) == rows
    assert load(text, path=["pages", 0], remove_envelope=True) == rows
    assert load(text, remove_envelope=True) == [{"n": 2, "rows": rows}]


def test_an_envelope_is_never_assumed_but_is_noted(tmp_path):
    (path := tmp_path / "reply.json").write_text('{"ok": true, "k_1984": [1]}')
    meta = call("load_json", file=path)[0].handle
    assert meta.kind == "dict"
    assert "remove_envelope" in meta.notes[0]
    assert "k_1984" not in repr(meta)


@pytest.mark.parametrize("text", ["[1]", '{"a": 1}', '{"a": [1], "b": []}', '{"a": [1], "b": {}}', "3"])
def test_another_shape_has_no_envelope(load, text):
    with pytest.raises(dale.LoadError, match=r"envelope|exactly one array"):
        load(text, remove_envelope=True)


@pytest.mark.parametrize("params", [{"path": ["nobody"]}, {"remove_envelope": True}])
def test_only_the_host_is_told_an_objects_keys(load, params):
    with pytest.raises(dale.LoadError) as caught:
        load('{"ann@example.com": [1], "bo@example.com": [2]}', **params)
    assert "ann@" in caught.value.message
    assert "ann@" not in json.dumps(caught.value.to_payload())


@pytest.mark.parametrize(
    ("path", "cause"), [(["a"], "one scalar"), (["a", "b"], "scalar before"), (["b", 1], "no item 1")]
)
def test_a_path_that_leads_nowhere(load, path, cause):
    with pytest.raises(dale.LoadError, match=cause):
        load('{"a": 1, "b": [[]]}', path=path)


@pytest.mark.parametrize(
    ("text", "params"),
    [
        ('[{"a": 1},\n{"a": 1, "a": 2}]', {}),
        ('[{"t": "1:2", "o": {"a": 1,\n"a": true}}]', {}),
        ('[{"t": "\\u003a", "a": 1,\n"\\u0061": 2}]', {}),
        ('{"a": {"a": 1},\n"a": 2}', {}),
        ('{"a": [1],\n"a": [2]}', {"path": ["a"]}),
        ('{"a": [1],\n"a": [2]}', {"remove_envelope": True}),
    ],
)
def test_a_repeated_key_never_loses_a_value_in_silence(load, text, params):
    with pytest.raises(dale.LoadError, match=r"line 2 repeats a key.*repeated_keys"):
        load(text, **params)


def test_a_repeated_key_can_be_settled(load):
    assert load('{"a": 1, "a": 2}', repeated_keys="first") == {"a": 1}
    assert load('{"a": 1, "a": 2}', repeated_keys="last") == {"a": 2}
    assert load('{"a": 1, "a": 1}') == {"a": 1}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        (" \n", "is empty"),
        ('[\n{"a": "s3cret"},\n,]', "line 3 is not valid JSON"),
        ('[\r{"a": "s3cret"},\r,]', "line 3 is not valid JSON"),
        ('[\n{"a": "s3cret"}', "line 2 .* stops part-way"),
        ('[\n\n{"a": "s3cret', "line 3 .* unterminated string"),
        ("{'a': 's3cret'}", "line 1 .* double quotes"),
        ("name,s3cret\n", "line 1 is not valid JSON"),
        ('{"a": "s3cret"}\n{"a": 2}', "line 2 .* load_jsonl"),
        ('[{"a": 1}]\n[{"a": 2}]', "line 2 .* load_jsonl"),
        ('"s3cret"', "one scalar"),
        ("[" + "9" * 5000 + "]", "thousands of digits"),
    ],
    ids=lambda text: text[:20],
)
def test_broken_json_is_refused_with_its_line(load, text, cause):
    with pytest.raises(dale.LoadError, match=cause) as caught:
        load(text)
    assert "s3cret" not in caught.value.safe_message
    assert gc.isenabled()


@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"a":', "}")])
def test_200_levels_load_and_far_more_are_refused(load, opening, closing):
    text = opening * 200 + "1" + closing * 200
    assert load(text) == json.loads(text)
    for depth in (300, 200_000):
        with pytest.raises(dale.LoadError, match="200 levels"):
            load(opening * depth + "1" + closing * depth)


@pytest.mark.parametrize(
    ("values", "repair"),
    [
        (["9.50", "10.00", ""], "to_number"),
        (["9", "10"], "to_number"),
        (["$9.50", "$10.00"], "to_number"),
        (["9", "N/A", "10", "soon"], "to_number"),
        (["5 kg", "12 kg"], "to_number"),
        (["10.0.0.9", "10.0.0.10"], "collate"),
        (["31/01/2024", "02/03/2024 10:15"], "to_time"),
        (["Dec 3, 2023", "9 Apr 2024"], "to_time"),
        (["20", "10"], None),
        (["007", "10"], None),
        (["9", "ten"], None),
    ],
)
def test_quoted_numbers_and_spelt_dates_stay_text_and_refuse_a_misleading_order(tmp_path, values, repair):
    rows = [{"v": value} for value in values]
    (path := tmp_path / "data.json").write_text(json.dumps(rows))
    for _, registry in (call("load_json", file=path), call("flatten_json", handle=[{"a": rows}], path=["a"])):
        assert registry.materialize("result") == rows
        column = registry.data("result").column("v")
        if repair is None:
            assert list(column.ordered()) == values
        else:
            with pytest.raises(dale.TypeMismatchError, match=repair):
                column.ordered()


@pytest.mark.parametrize("end", [",]", "", "]]", ',{"a":1,"a":2}]'])
def test_a_fault_after_many_batches_is_found(load, end):
    with pytest.raises(dale.LoadError, match="line 40001 "):
        load("[" + '{"a": 1},\n' * 40_000 + '{"a": 1}' + end)


def test_too_many_fields_are_refused(load):
    with pytest.raises(dale.DaleError, match="20,000 fields"):
        load(json.dumps([{f"k{n}": n} for n in range(20_001)]))


def test_rows_that_outgrow_their_file_answer_to_the_limit(tmp_path):
    (path := tmp_path / "sparse.json").write_text(json.dumps([dict.fromkeys("abcdefgh", "")] + [{}] * 5000))
    with pytest.raises(dale.RegistryLimitError, match="once parsed"):
        run("load_json", file=path, limits=dale.RegistryLimits(max_total_bytes=100_000))


@pytest.mark.parametrize("text", ["[%s0]", '{"a": [%s0]}'])
def test_a_large_file_is_judged_by_what_parsing_it_takes(tmp_path, text):
    (path := tmp_path / "large.json").write_text(text % ("0," * 5_000_000))
    with pytest.raises(dale.RegistryLimitError, match="once parsed"):
        run("load_json", file=path, limits=dale.RegistryLimits(max_total_bytes=50_000_000))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ([7, "7", "", 3], [7, 7, None, 3]),
        ([1.5, "2.25"], [Decimal("1.5"), Decimal("2.25")]),
        ([7, "7", "007"], ["7", "7", "007"]),
        ([7, "7", "A1"], ["7", "7", "A1"]),
        ([7, "seven"], [7, "seven"]),
    ],
)
def test_a_number_is_the_same_with_and_without_quotes(load, cells, values):
    assert load(json.dumps([{"v": cell} for cell in cells])) == [{"v": value} for value in values]


def test_keys_that_differ_in_case_are_one_field_unless_a_record_has_both(load):
    records = [{"amount": 1, "to": {"city": "Ayr"}}, {"Amount": 2, "to": {"CITY": "Rye"}}]
    assert load(json.dumps(records)) == [records[0], {"amount": 2, "to": {"city": "Rye"}}]
    assert load('[{"t": 1}, {"t": 2, "T": 3}]') == [{"t": 1, "T": None}, {"t": 2, "T": 3}]


def test_keys_that_differ_in_the_marks_between_words_are_lined_up(load):
    assert load('[{"unit_price": 5}, {"unitPrice": 7}]') == [{"unit_price": 5}, {"unit_price": 7}]
    assert load('[{"id": 5}, {"_id": 7}]') == [{"id": 5, "_id": None}, {"id": None, "_id": 7}]


@pytest.mark.parametrize(
    ("name", "cells"),
    [("python", ["3.9", "3.10"]), ("version", ["2.9", "2.11"]), ("version", ['"3.9"', '"3.10"'])],
)
def test_versions_are_text_that_natural_order_ranks(tmp_path, name, cells):
    path = tmp_path / "t.json"
    path.write_text("[" + ",".join(f'{{"{name}": {cell}}}' for cell in cells) + "]")
    table = call("load_json", file=path)[1].data("result")
    assert table.frame[name].to_list() == [cell.strip('"') for cell in cells]
    with pytest.raises(dale.TypeMismatchError, match="natural"):
        dale.sort_order(table, [dale.SortKey(field=name)])
    assert dale.sort_order(table, [dale.SortKey(field=name, collate="natural")]).to_list() == [0, 1]


def test_numbers_that_rank_rightly_are_no_versions(load):
    rows = load('[{"version": 1.0, "tax": 0.10}, {"version": 2.5, "tax": 0.2}]')
    assert [list(row.values()) for row in rows] == [[1, Decimal("0.1")], [2.5, Decimal("0.2")]]


def report(label, total):
    return json.dumps([{"n": 1, "k": "a"}, {"n": 6, "k": "b"}, {"n": total, "k": label}])


def test_a_record_that_totals_the_others_is_skipped(load):
    assert [row["n"] for row in load(report("Total", 7))] == [1, 6]
    assert len(load(report("Total", 7), totals="keep")) == len(load(report("Total Wine", 4))) == 3


def test_a_total_that_is_not_the_sum_stops_and_both_repairs_work(load):
    with pytest.raises(dale.LoadError, match="totals in record 3"):
        load(report("Total", 9))
    assert [len(load(report("Total", 9), totals=choice)) for choice in ("skip", "keep")] == [2, 3]


@pytest.mark.parametrize("label", ["All", None])
def test_a_rollup_record_stops_and_both_repairs_work(load, label):
    text = json.dumps([{"k": k, "n": n} for k, n in [("a", 51), ("b", 72), ("c", 18), (label, 141)]])
    with pytest.raises(dale.LoadError, match="totals in record 4"):
        load(text)
    assert [len(load(text, totals=choice)) for choice in ("skip", "keep")] == [3, 4]
    assert len(load(text.replace("141", "14"))) == 4


def test_numbers_in_quotes_break_ties_as_text(tmp_path):
    path = tmp_path / "t.json"
    path.write_text('[{"k": 1, "n": "9"}, {"k": 1, "n": "10"}, {"k": 0, "n": "8"}]')
    table = call("load_json", file=path)[1].data("result")
    assert dale.sort_order(table, [dale.SortKey(field="k"), dale.SortKey(field="n")]).to_list() == [2, 1, 0]


def test_one_late_version_past_nine_makes_the_whole_field_text(load):
    spelt = ["3.9"] * 90_001 + ["3.10"] + ["3.8"] * 30_000
    rows = load("[" + ", ".join(f'{{"version": {each}}}' for each in spelt) + "]")
    assert [row["version"] for row in rows] == spelt
