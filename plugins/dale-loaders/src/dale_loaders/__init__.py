"""DALE primitives that read and write CSV, JSON, Parquet, Excel and plain text."""
