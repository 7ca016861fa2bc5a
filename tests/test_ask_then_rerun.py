"""A scripted model plans January's job on a folder, and the saved plan meets February's files."""

import hashlib
import json
import zipfile
from pathlib import Path

import pytest
from scripted_model import Call
from test_ask_command import dale  # noqa: F401

JANUARY = "Day;Code;Net;Paid\n13/01/2025;A1;1.234,50;01/31/2025\n20/01/2025;B7;2,25;01/30/2025\n"
# Alone, these dates and this amount could be read either way.
FEBRUARY = "DAY;CODE;NET;Extra\n03/02/2025;B7;1,250;x\n02/01/2025;C8;4,000;y\n"
POSITIVE = {"field": "Net", "op": ">", "value": 0}
SINCE = {"field": "Day", "op": ">=", "value": {"param": "since"}}
BY_CODE = {"by": ["Code"], "measures": [{"fn": "sum", "field": "Net", "as": "total"}]}
JOB = {
    "parameters": {"since": {"type": "date", "default": "2025-01-01"}},
    "steps": [
        {"primitive": "require_rows", "handle": "months", "predicate": POSITIVE, "message": "A refund"},
        {"primitive": "filter_where", "handle": "months", "predicate": SINCE},
        {"primitive": "export_handle", "destination": "pack", "sheet": "Rows"},
        {"primitive": "aggregate", **BY_CODE, "name": "totals"},
        {"primitive": "export_handle", "destination": "pack", "sheet": "Totals"},
    ],
    "finish": {"handle": "totals"},
}


@pytest.fixture
def rerun(dale):  # noqa: F811
    Path("months").mkdir()
    Path("months/01.csv").write_text(JANUARY)
    options = ["--out", "pack.xlsx", "--save-plan", "job.json", "--log", "log"]
    status, _, err = dale("ask", "totals by code", "months", *options, replies=[Call("run_plan", JOB)])
    assert status == 0, err

    def run(text, *more):
        Path("next.csv").write_text(text)
        return dale("run", "job.json", "months=next.csv", "--out", "next.xlsx", "--json", *more)

    return run


def test_next_months_file_is_read_the_same_way(rerun):
    status, out, err = rerun(FEBRUARY, "--set", "since=2025-02-01")
    assert status == 0, err
    assert json.loads(out) == [{"Code": "B7", "total": 1.25}]
    sheets = zipfile.ZipFile("next.xlsx").read("xl/workbook.xml").decode()
    assert ('"Rows"' in sheets, '"Totals"' in sheets) == (True, True)


def test_the_check_is_kept_though_nothing_depends_on_it(rerun):
    status, _, err = rerun(FEBRUARY.replace("4,000", "-4,000"))
    assert (status, "A refund" in err, Path("next.xlsx").exists()) == (4, True, False)


def test_the_receipt_of_an_ask_has_the_saved_plan_and_each_file(rerun):
    (receipt,) = [
        line["receipt"] for line in map(json.loads, Path("log").read_text().splitlines()) if "receipt" in line
    ]
    digests = {
        name: hashlib.sha256(Path(name).read_bytes()).hexdigest()
        for name in ("job.json", "months/01.csv", "pack.xlsx")
    }
    told = receipt["sha256"]
    assert [told["plan"], told["inputs"]["months/01.csv"], told["outputs"]["pack"]] == list(digests.values())
    assert receipt["parameters"] == {"since": "2025-01-01"}
