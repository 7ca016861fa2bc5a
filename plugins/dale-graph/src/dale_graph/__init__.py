"""DALE primitives over hierarchies, networks and linked records."""
