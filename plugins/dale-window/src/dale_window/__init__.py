"""DALE primitives over ordered rows: rolling counts, ranks and visits."""
