"""Start-up of the `dale` command, beside a bare import of Polars and pydantic.

python tests/benchmarks/bench_startup.py [ROUNDS]
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import print_header, print_row

PLUGINS, PRIMITIVES = 50, 10
DALE = [sys.executable, "-c", "from dale.cli.main import main; main()"]
# `import pydantic` alone loads next to nothing: its names are imported on first use.
BARE = {
    "import polars, pydantic": "import polars, pydantic",
    "the same, and one model": "import polars, pydantic\nclass M(pydantic.BaseModel): n: int",
}
STEPS = [
    {"primitive": "load_csv", "file": "tiny", "name": "rows"},
    {
        "primitive": "filter_where",
        "handle": "rows",
        "predicate": {"field": "n", "op": ">", "value": 1},
        "name": "large",
    },
]
ENTRY = """import dale

@dale.hookimpl
def dale_primitives():
    from {package}.primitives import ALL
    return ALL
"""
PRIMITIVE = '''
class Params{n}(dale.NewHandleParams):
    handle: dale.ListHandle
    rows: int = {n}

@dale.primitive("{package}_{n}", Params{n}, bounded_by_input=True, creates_handle=True)
def first_{n}(registry, params):
    """Keep the first rows."""
    return registry.data(params.handle).head(params.rows)

ALL.append(first_{n})
'''


def install(site, package):
    primitives = "".join(PRIMITIVE.format(package=package, n=n) for n in range(PRIMITIVES))
    info = f"{package}-1.0.dist-info"
    files = {
        f"{package}/__init__.py": ENTRY.format(package=package),
        f"{package}/primitives.py": f"import dale\nALL = []\n{primitives}",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n"
        f"Requires-Dist: dale-core>=0.1\nRequires-Dist: {package}_library\n\n"
        + "A line of the README.\n"
        * 40,
        f"{info}/entry_points.txt": f"[dale]\nplugin = {package}\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{name},,\n" for name in files)
    # Each plugin has a dependency of its own, whose version is checked at every start.
    files[f"{package}_library-1.0.dist-info/METADATA"] = f"Name: {package}_library\nVersion: 1.0\n"
    for name, text in files.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text(text)


def clock():
    if os.environ.get("BENCH_CLOCK") == "cpu":
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    return time.perf_counter()


def main(folder, rounds):
    # Installed packages have bytecode, so every job gets it, in a cache of its own.
    plain = {name: value for name, value in os.environ.items() if name != "DALE_POLICY"}
    plain |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
    path = filter(None, [str(folder / "site"), plain.get("PYTHONPATH")])
    crowded = plain | {"PYTHONPATH": os.pathsep.join(path)}
    locked = crowded | {"DALE_POLICY": str(folder / "policy.toml")}

    def run(command, environment):
        start = clock()
        done = subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return clock() - start, done

    packages = [f"bench_plugin_{n}" for n in range(PLUGINS)]
    for package in packages:
        install(folder / "site", package)
    listed = "".join(f'{name} = ">=0.1"\n' for name in ["dale-loaders", "dale-table", *packages])
    (folder / "policy.toml").write_text(f"[plugins]\n{listed}")
    (folder / "tiny.csv").write_text("n\n1\n2\n3\n")
    (folder / "plan.json").write_text(json.dumps({"version": 1, "steps": STEPS}))
    run([*DALE, "catalog", "lock"], locked)

    plan = [*DALE, "run", "plan.json", "tiny.csv"]
    many = f"{PLUGINS} more plugins of {PRIMITIVES} primitives"
    jobs = {name: ([sys.executable, "-c", code], plain) for name, code in BARE.items()} | {
        "dale --help": ([*DALE, "--help"], plain),
        "dale run": (plan, plain),
        "dale run --json": ([*plan, "--json"], plain),
        f"dale run, {many}, lock checked": (plan, locked),
        f"dale run, {many}, no policy": (plan, crowded),
    }
    assert json.loads(run([*plan, "--json"], locked)[1].stdout) == [{"n": 2}, {"n": 3}]
    imported = run([sys.executable, "-X", "importtime", *DALE[1:], "--help"], plain)[1].stderr.split()
    print(
        "Heavy imports in `dale --help`:", sorted({"polars", "pydantic", "pydantic_ai"} & {*imported}), "\n"
    )

    # The jobs take turns, so that noise falls on all alike. The first round only fills the caches.
    times = [[run(*job)[0] for job in jobs.values()] for _ in range(rounds + 1)][1:]
    print_header("command", "median ms", *(f"times `{name}`" for name in BARE))
    for place, name in enumerate(jobs):
        ratios = [statistics.median(row[place] / row[base] for row in times) for base in range(len(BARE))]
        print_row(name, round(1000 * statistics.median(row[place] for row in times)), *ratios)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if len(sys.argv) > 1 else 9)
