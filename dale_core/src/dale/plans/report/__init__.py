"""One self-contained HTML page about a run, for the person who signs off on its result."""
