"""DALE's own commands, in the order of `dale --help`."""

# Each is the function, or the Typer group, of that name in `dale.cli.NAME`.
BUILT_IN = ("ask", "run", "primitives", "plugins", "check", "catalog")
