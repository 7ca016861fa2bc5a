"""Refuses names that would make a package that cannot be installed or imported.

{% set names = [cookiecutter.distribution, cookiecutter.package, cookiecutter.primitive] %}
"""

import json
import keyword
import re
import sys

distribution, package, primitive = json.loads(r"""{{ names | tojson }}""")
taken = {"dale", "polars", "pydantic", "pytest", "tests"}
used = {"conformance", "dale", "all", "dict", "int", "len", "list", "pl", "set", "str", "tuple", "zip"}

if not re.fullmatch(r"[A-Za-z0-9]([A-Za-z0-9._-]{0,38}[A-Za-z0-9])?", distribution):
    sys.exit(f"{distribution!r} cannot name a distribution. Use at most 40 letters, digits and hyphens.")
for name in (package, primitive):
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name) or keyword.iskeyword(name):
        sys.exit(
            f"{name!r} cannot be a name in Python. Use at most 40 small letters, digits and underscores."
        )
if package in taken | sys.stdlib_module_names:
    sys.exit(f"The package {package!r} would hide another module. Choose a name such as 'dale_{package}'.")
if primitive in used:
    sys.exit(f"The package's own code needs the name {primitive!r}. Choose another.")
