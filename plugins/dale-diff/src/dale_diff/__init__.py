"""DALE primitives that compare and reconcile two sets of data."""
