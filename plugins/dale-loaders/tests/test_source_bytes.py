"""What every loader of text shares: gzip, encodings, and files that are something else."""

import gzip
import json

import pytest

import dale
from dale.testing import call, run

ROWS = [{"shop": "Café Müller – Zürich", "note": "Déjà payé à la livraison, très bien"}]
TEXT = json.dumps(ROWS, ensure_ascii=False)


@pytest.fixture
def saved(tmp_path):
    def saved(data):
        (path := tmp_path / "data").write_bytes(data)
        return path

    return saved


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_any_encoding_gives_the_same_text(saved, encoding, pack):
    assert run("load_json", file=saved(pack(TEXT.encode(encoding)))) == ROWS


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Señor Peña de Logroño,3\nCafé del Niño,4", "cp1252"),
        ("São Paulo,1\nÅngström,2\ncittà,3", "cp1252"),
        ("Łukasz,Kraków", "cp1250"),
        ("Иванов,Москва", "cp1251"),
        ("東京都の山田さん,5", "cp932"),
    ],
    ids=ascii,
)
def test_a_few_letters_are_enough_to_tell_the_encoding(saved, text, encoding):
    rows = run("load_lines", file=saved(f"name,amount\n{text}\nBob,7".encode(encoding)))
    assert [row["text"] for row in rows[1:-1]] == text.split("\n")


def test_decisions_are_noted(saved):
    assert call("load_json", file=saved(TEXT.encode()))[0].handle.notes == []
    unpacked, decoded = call("load_json", file=saved(gzip.compress(TEXT.encode("utf-16"))))[0].handle.notes
    assert "gzip" in unpacked
    assert "UTF-16" in decoded


def test_the_first_accent_may_come_late(saved):
    rows = run(
        "load_lines", file=saved(b"plain text\n" * 30_000 + "Café Müller, déjà payé\n".encode("cp1252"))
    )
    assert rows[-1]["text"] == "Café Müller, déjà payé"


def test_the_callers_encoding_wins(saved):
    assert run("load_lines", file=saved("Łódź".encode("cp1250")), encoding="cp1250")[0]["text"] == "Łódź"


def test_a_wrong_encoding_names_the_line(saved):
    with pytest.raises(dale.LoadError, match="line 2 is not valid 'utf-8'"):
        run("load_lines", file=saved(b"a\n\xe9\n"), encoding="utf-8")


@pytest.mark.parametrize("encoding", ["klingon", "zip", "a\0"])
def test_an_unknown_encoding(saved, encoding):
    with pytest.raises(dale.InvalidParamsError, match="not a text encoding"):
        run("load_lines", file=saved(b"a"), encoding=encoding)


@pytest.mark.parametrize("loader", ["load_json", "load_lines", "load_parquet"])
@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"", "is empty"), (gzip.compress(TEXT.encode())[:-9], "damaged or cut short")],
    ids=["empty", "cut"],
)
def test_nothing_or_half_is_refused(saved, loader, data, cause):
    with pytest.raises(dale.LoadError, match=cause):
        run(loader, file=saved(data))


def test_a_workbook_is_not_text(saved):
    with pytest.raises(dale.LoadError, match="load_excel"):
        run("load_json", file=saved(b"PK\x03\x04\x14\x00"))


def test_gzip_stops_at_the_limit(saved):
    ten_gigabytes = gzip.compress(b"\n" * 10_000_000) * 1000
    with pytest.raises(dale.RegistryLimitError, match="once decompressed"):
        run("load_lines", file=saved(ten_gigabytes), limits=dale.RegistryLimits(max_total_bytes=20_000_000))


@pytest.mark.parametrize(
    ("name", "loader"),
    [
        ("a.JSON", "load_json"),
        ("a.json.gz", "load_json"),
        ("a.ndjson", "load_jsonl"),
        ("a.jsonl.gz", "load_jsonl"),
        ("a.parquet", "load_parquet"),
        ("a.log.gz", "load_lines"),
        ("a.txt", "load_lines"),
    ],
)
def test_the_suffix_picks_the_loader(name, loader):
    assert dale.Catalog.discover().loader_for(name).name == loader
