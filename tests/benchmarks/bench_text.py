"""Times dale-text beside Polars called directly. Usage: bench_text.py [ROWS]"""

import sys

import polars as pl
from bench_stats import compare


def main(count):
    n, text = pl.int_range(count), pl.col("text")
    frame = pl.select(
        text=pl.format(
            "Failed password for user{} from 10.0.{}.{} port {}", n % 977, n % 251, n % 241, n % 9973
        ),
        tags=pl.format("t{}, t{}, t{}", n % 7, n % 11, n % 13),
    )

    def function(fn, args, expr):
        add = [{"as": "v", "fn": fn, "args": [{"field": "text"}, *args]}]
        return fn, "select_fields", {"add": add}, lambda: frame.with_columns(v=expr)

    groups = text.str.extract_groups("for (?P<user>.*?) from (?P<ip>.*?) port (?P<port>.*)")
    pieces = pl.col("tags").str.split(",")
    jobs = [
        function("like", ["%user1%port 2%"], text.str.contains("user1.*port 2")),
        function("regex_extract", [r"port (\d+)"], text.str.extract(r"port (\d+)")),
        function("regex_replace", [r"\d+", "#"], text.str.replace_all(r"\d+", "#")),
        (
            "template",
            "extract_fields",
            {"field": "text", "template": "for {user} from {ip} port {port}"},
            lambda: frame.with_columns(v=groups).unnest("v"),
        ),
        (
            "split",
            "split_to_rows",
            {"field": "tags", "separator": ","},
            lambda: frame.with_columns(pieces).explode("tags").with_columns(pl.col("tags").str.strip_chars()),
        ),
    ]
    compare(frame, jobs)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
