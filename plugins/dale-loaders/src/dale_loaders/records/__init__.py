"""Reading files whose values carry their own types, or have none, and flattening what is nested."""

import dale
from dale_loaders.records.flatten import flatten_json
from dale_loaders.records.json_loaders import load_json, load_jsonl
from dale_loaders.records.lines import load_lines
from dale_loaders.records.parquet import load_parquet

PRIMITIVES: list[dale.Primitive] = [load_json, load_jsonl, load_parquet, load_lines, flatten_json]
