"""The manual's monthly job, from its sources to its pack, by command line, in Python and through a model."""

import csv
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from collections import defaultdict
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import openpyxl
import pytest
from scripted_model import ScriptedModel, plan

import dale

EXAMPLE = Path("docs/examples/monthly")
SOURCE = Path(__file__).parents[1] / EXAMPLE


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SOURCE, tmp_path / EXAMPLE, ignore=shutil.ignore_patterns("*.sqlite"))


@pytest.fixture
def shop(folder):
    with closing(sqlite3.connect(folder / "shop.sqlite")) as database:
        database.executescript((folder / "shop.sql").read_text("utf-8"))
    return folder / "shop.sqlite"


def invoices(folder, since):
    with closing(sqlite3.connect(folder / "shop.sqlite")) as database:
        regions = dict(database.execute("SELECT id, region FROM customers"))
    files = sorted((folder / "sales").iterdir())
    rows = [row for path in files for row in csv.DictReader(path.read_text().splitlines())]
    return [row | {"region": regions[int(row["customer"])]} for row in rows if row["date"] >= since]


def totals(rows, key, field="net"):
    sums = defaultdict(Decimal)
    for row in rows:
        sums[key(row)] += Decimal(row[field])
    return sums


def test_the_commands_make_the_pack(folder, tmp_path):
    script = re.search(r"```sh\n(.*?)```", (folder / "README.md").read_text(), re.DOTALL)[1]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=os.environ | {"PATH": path}, check=True)

    rows, book = invoices(folder, "2025-02-01"), openpyxl.load_workbook(folder / "pack.xlsx")
    assert book.sheetnames == ["Regions", "By month", "Large invoices"]
    net, cost = (totals(rows, lambda row: row["region"], field) for field in ("net", "cost"))
    assert [(row[0], row[2], row[4]) for row in book["Regions"].values][1:] == [
        (region, float(net[region]), pytest.approx(float(1 - cost[region] / net[region])))
        for region in sorted(net, key=net.get, reverse=True)
    ]
    (_, *months), *lines = book["By month"].values
    cells = {
        (line[0], m): Decimal(str(cell)) for line in lines for m, cell in zip(months, line[1:], strict=True)
    }
    assert cells == totals(rows, lambda row: (row["region"], row["date"][:7]))
    large = [int(row["invoice"]) for row in rows if Decimal(row["net"]) >= 2000]
    assert large and [row[0] for row in book["Large invoices"].values][1:] == large
    assert all(f">{text}<" in (folder / "trend.svg").read_text() for text in [*net, *months])
    assert "data:image/svg+xml" in (folder / "run.html").read_text()


def test_a_failed_check_writes_nothing(folder, shop):
    shutil.copy(folder / "sales/2025-04.csv", folder / "sales/2025-05.csv")
    out = {"pack": folder / "pack.xlsx", "trend": folder / "trend.png"}
    with pytest.raises(dale.CheckFailedError, match="An invoice is repeated"):
        dale.run_plan(folder / "plan.json", sales=folder / "sales", shop=shop, out=out)
    assert not any(path.exists() for path in out.values())


@pytest.mark.parametrize("private", [False, True])
def test_a_model_uses_a_table_by_name_and_its_plan_runs_again(folder, shop, monkeypatch, private):
    sides = {"left_handle": "sales", "right_handle": "customers", "on": [["customer", "id"]]}
    measures = [{"fn": "sum", "field": "net", "as": "net"}]
    drawing = {"handle": "sums", "mark": "bar", "x": "region", "y": "net", "destination": "trend"}
    reply = plan(
        {"primitive": "join", **sides, "name": "named"},
        {"primitive": "aggregate", "handle": "named", "by": ["region"], "measures": measures, "name": "sums"},
        {"primitive": "chart", **drawing},
        exported_to="trend",
    )
    given = {"sales": folder / "sales", "shop": shop, "out": {"trend": folder / "trend.svg"}}
    with ScriptedModel(reply) as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        answer = dale.ask("Chart net sales by region", privacy_mode=private, **given)
    assert "customers" in json.dumps(server.requests[0]) and str(folder) not in server.sent
    assert not private or "North" not in server.sent
    drawn = (folder / "trend.svg").read_text()
    assert all(
        f">{net:,}<" in drawn for net in totals(invoices(folder, ""), lambda row: row["region"]).values()
    )
    (folder / "trend.svg").unlink()
    dale.run_plan(answer.plan, **given)
    assert (folder / "trend.svg").read_text() == drawn


def test_a_database_or_a_chart_needs_a_step_of_its_own(folder, shop):
    load = {"primitive": "load_table", "source": "shop", "table": "customers"}
    with pytest.raises(dale.InvalidParamsError, match="the plan needs a chart step"):
        dale.run_plan({"version": 1, "steps": [load]}, shop=shop, out=folder / "trend.svg")
    with pytest.raises(dale.InvalidParamsError, match="the plan needs a load_table step"):
        dale.run_plan({"version": 1, "steps": [{"primitive": "distinct", "handle": "shop"}]}, shop=shop)
