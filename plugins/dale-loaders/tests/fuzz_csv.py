"""Fuzzes the reader of delimited text, outside CI: python fuzz_csv.py SECONDS [SEED].

A file written by Python's `csv` must give its cells back. Any file, damaged or not, must give the same rows
or a LOAD_ERROR whether it is read whole, cell by cell, in small blocks, or again as a scan.
"""

import csv
import io
import random
import sys
import time

import pytest
from grid_files import load
from test_csv_large import in_blocks

import dale
from dale_loaders.grids import csv_blocks

INSIDE = ["a", "b", "é", " ", ",", ";", '"', "\n", "\r\n", "\r", "\t", "'"]
DAMAGE = [",", ";", '"', '""', "\n", "\r", "\r\n", " ", "\n\n", "\0", "\ufeff", ""]


def sample_file(rng):
    width, delimiter, odd = rng.randint(1, 9), rng.choice(",;\t"), rng.choice([0, 0.02, 0.5])
    inside = lambda: "".join(rng.choices(INSIDE, k=rng.randint(1, 4))) if rng.random() < odd else ""  # noqa: E731
    rows = [[f"x{inside()}{row}y" for _ in range(width)] for row in range(rng.randint(1, 60))]
    text, quoting = io.StringIO(), rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator="\r\n")
    writer.writerows([[f"name{place}" for place in range(width)], *rows])
    return text.getvalue(), delimiter, [tuple(row) for row in rows]


def outcomes(content, delimiter, size):
    for way in ("whole", "cell by cell", "blocks", "scan"):
        with pytest.MonkeyPatch.context() as patch:
            if way == "cell by cell":
                patch.setattr(csv_blocks, "_tidy", lambda *_: None)
            elif way != "whole":
                in_blocks(patch, held=way == "blocks", size=size)
            try:
                told = {"header_row": 1, "labels": "keep", "totals": "keep", "table": "all"}
                yield load(content, delimiter=delimiter, **told).frame.rows()
            except dale.LoadError:
                yield None


def main(seconds, seed):
    start, first = time.process_time(), seed
    while time.process_time() - start < seconds:
        rng = random.Random(seed)
        content, delimiter, rows = sample_file(rng)
        for _ in range(damage := rng.choice([0, 1, 1, 3])):
            place = rng.randint(content.index("\n") + 1, len(content))
            content = content[:place] + rng.choice(DAMAGE) + content[place + rng.randint(0, 2) :]
        if not damage and "\r" not in "".join(map("".join, rows)) and rng.random() < 0.5:
            content = content.replace("\r\n", "\n")
        found = list(outcomes(content, delimiter, rng.randint(20, 400)))
        if any(each != (found[0] if damage else rows) for each in found):
            print(f"seed {seed}: {[each and len(each) for each in found]}", flush=True)
        seed += 1
    print(f"{seed - first:,} files")


if __name__ == "__main__":
    main(float(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 0)
