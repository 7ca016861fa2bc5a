"""Holds the workers to the driver's code and files."""

import json
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

import polars as pl

import dale

installed_code = cache(dale.installed_code)


@cache
def own_code() -> dict[str, str]:
    """The core and each plugin, and Polars, whose hashes decide where a row goes."""
    probe = pl.DataFrame({"text": ["key"], "number": [1]}).select(pl.all().hash(1)).row(0)
    return {**installed_code(), "polars": f"{pl.__version__} ({(probe[0] ^ probe[1]) % 2**32:08x})"}


def code_in_use(catalog: dale.Catalog) -> dict[str, str]:
    """What workers must have, a lock's dependencies included. A plugin that is left out may be anything."""
    used = {"dale-core", "dale-dask", "polars", *(p.distribution for p in catalog.plugins if p.allowed)}
    code = {name: code if name in used else "" for name, code in own_code().items()}
    return dale.locked_versions(catalog) | code


def differences(expected: Mapping[str, str]) -> list[str]:
    """How this worker's code differs from the driver's."""
    found = dict(own_code())
    for name in expected.keys() - found.keys():
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return [
        f"{name} is {found.get(name, 'missing')} there and {expected.get(name, 'missing')} here"
        for name in sorted({*expected, *found})
        if expected.get(name) not in ("", found.get(name))
    ]


def refusal(worker: str, problems: list[str]) -> dale.PolicyError:
    return dale.PolicyError(
        f"The plugins of {worker} differ from the driver's: {'; '.join(problems[:4])}. "
        "Install the same packages on every worker."
    )


def worker_catalog(code: Mapping[str, str]) -> dale.Catalog:
    """The driver's plugins, as this worker has them."""
    return _catalog(json.dumps(code))


@cache
def _catalog(code: str) -> dale.Catalog:
    expected = json.loads(code)
    if problems := differences(expected):
        raise refusal("a worker", problems)
    return dale.catalog_of([name for name in expected if expected[name]])


def inspect_worker(expected: Mapping[str, str], sizes: Mapping[str, int]) -> tuple[list[str], list[str]]:
    """How this worker's code differs, and which of the driver's files it does not see."""
    try:
        problems = differences(expected)
        if not problems:
            worker_catalog(expected)
    except dale.DaleError as error:
        problems = [error.safe_message.removesuffix(".")]
    return problems, [
        p for p, size in sizes.items() if not Path(p).is_file() or Path(p).stat().st_size != size
    ]
