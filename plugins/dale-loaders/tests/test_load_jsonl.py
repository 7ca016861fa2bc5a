"""A row for each line of JSON."""

import pytest

import dale
from dale.testing import run
from dale_loaders.records import batches


@pytest.fixture(params=[0, 1 << 20], ids=["a record a batch", "one batch"])
def load(tmp_path, monkeypatch, request):
    monkeypatch.setattr(batches, "_BATCH_BYTES", request.param)

    def load(text, **params):
        (path := tmp_path / "data.jsonl").write_bytes(text.encode())
        return run("load_jsonl", file=path, **params)

    return load


@pytest.mark.parametrize(
    "text",
    [
        '{"n":1}\n{"n":2}',
        '\n{"n":1}\r\n\r\n  \r\n{"n":2}\r\n',
        '{"n":1}\r{"n":2}\r',
        '{\n  "n": 1\n}\n{\n  "n": 2\n}\n',
    ],
)
def test_layout_does_not_matter(load, text):
    assert load(text) == [{"n": 1}, {"n": 2}]


def test_long_identifiers_stay_exact(load):
    text = '{"ref":"811223344556677889","n":811223344556677891}\n{"ref":"811223344556677890","n":2}\n'
    assert load(text) == [
        {"ref": "811223344556677889", "n": 811223344556677891},
        {"ref": "811223344556677890", "n": 2},
    ]


def test_ragged_and_mixed_records_are_intact(load):
    assert load('{"v":"a\u2028b"}\n{"v":{"k":1},"w":NaN}\n{"w":2}\n') == [
        {"v": "a\u2028b", "w": None},
        {"v": {"k": 1}, "w": None},
        {"v": None, "w": 2},
    ]


def test_lines_need_not_be_records(load):
    assert load('{"a":1}\n{"a":2}\n"x"\n[3]\n') == [{"a": 1}, {"a": 2}, "x", [3]]


@pytest.mark.parametrize(
    "bad", ['{"n":3', '{"n":', '{"n":"cut', "Traceback", '{"n":3},', '{"n":3,"n":4}', "007", "2024-01-02"]
)
def test_a_bad_line_is_named(load, bad):
    with pytest.raises(dale.LoadError, match="line 4 ") as caught:
        load(f'{{"n":NaN}}\n\n{{"n":2}}\n{bad}\n{{"n":5}}\n')
    assert caught.value.details == {"line": 4}


@pytest.mark.parametrize("text", ["2024-01-02\n", "1 2\n", "10.0.0.1\n"])
def test_a_line_of_text_is_not_cut_into_numbers(load, text):
    with pytest.raises(dale.LoadError, match="line 1 "):
        load(text)


def test_a_whole_array_belongs_to_load_json(load):
    with pytest.raises(dale.LoadError, match="load_json "):
        load('[{"n": 1}, {"n": 2}]')
