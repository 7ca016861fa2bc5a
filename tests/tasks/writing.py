"""What the generators share."""

import csv
from datetime import date, timedelta

from tasks.task import twin

COUNTRIES = ["Austria", "Brazil", "Chile", "Denmark", "Egypt", "France", "Ghana", "India", "Japan", "Kenya"]


def write(path, header, rows):
    """Write a table in the format that the suffix names. `None` is an empty cell."""
    if path.suffix == ".xlsx":
        return _write_workbook(path, header, list(rows))
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file, delimiter="\t" if path.suffix == ".tsv" else ",", lineterminator="\n")
        table.writerow(header.split())
        table.writerows(rows)
    return None


def _write_workbook(path, header, rows):
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    sheet = book.create_sheet(path.stem)
    for row in ([f"{path.stem.title()} report"], [], header.split(), *rows):
        sheet.append(row)
    book.save(path)
    twin(path).parent.mkdir(exist_ok=True)
    write(twin(path), header, rows)


def gappy(random, value, one_in=10):
    return value if random.randrange(one_in) else None


def money(random, low, high):
    return random.randrange(low * 100, high * 100) / 100


def day(random, first, days):
    return date.fromisoformat(first) + timedelta(random.randrange(days))


def shuffled(random, items):
    items = list(items)
    random.shuffle(items)
    return items


def tied(random, size, names):
    """`size` draws in which two names share the lead, and the later in the alphabet is seen first."""
    winner, runner_up = sorted(random.sample(names, 2))
    others, lead = [name for name in names if name not in (winner, runner_up)], size // 4 + 1
    rest = [winner] * lead + [runner_up] * (lead - 1) + random.choices(others, k=max(0, size - 2 * lead))
    return [runner_up, *shuffled(random, rest)]
