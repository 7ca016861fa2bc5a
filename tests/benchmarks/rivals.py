"""One workload, file to file, by one contender: rivals.py CONTENDER WORKLOAD FOLDER.

Prints the seconds taken, imports left out, and the process's peak memory in bytes.
"""

import json
import resource
import sys
import time
from functools import partial
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
# The same steps without the short forms, which dale-engine lacks.
LONG_PLANS = Path(__file__).parents[1] / "long_plans"


def result_path(name, folder):
    return folder / ("result.json" if name == "migration" else "result.csv")


def steps_and_files(plan, folder):
    steps = json.loads(plan.read_text())["steps"]
    return steps, {step["file"]: next(folder.glob(step["file"] + ".*")) for step in steps if "file" in step}


def as_plan(name, folder):
    import dale

    steps, files = steps_and_files(EXAMPLES / name / "plan.json", folder)
    plan = {"version": 1, "steps": steps}
    dale.run_plan(plan, out=result_path(name, folder), approve=lambda estimate: True, **files)


def as_calls(name, folder):
    """Step by step, through the API that DALE and dale-engine share."""
    import dale

    steps, inputs = steps_and_files(LONG_PLANS / f"{name}.json", folder)
    files, result = dale.FileRegistry(), result_path(name, folder)
    for file, path in inputs.items():
        files.register(file, path)
    files.register_output("result", result)
    limits = dale.RegistryLimits(max_result_rows=10**9, max_result_bytes=10**12)
    registry = dale.DataRegistry(limits=limits, files=files)
    for step in steps:
        params = {key: value for key, value in step.items() if key not in ("primitive", "intent")}
        assert dale.call_primitive(registry, step["primitive"], params).status == "ok"
    export = {"handle": steps[-1]["name"], "destination": "result", "format": result.suffix[1:]}
    dale.call_primitive(registry, "export_handle", export)


def prepare(contender, name, folder):
    """Import what the contender needs, and give its job."""
    if contender in ("plan", "calls"):
        import dale

        dale.list_primitives()
        return partial(as_plan if contender == "plan" else as_calls, name, folder)
    solutions = __import__(f"with_{contender}")
    return lambda: solutions.save(getattr(solutions, name)(folder), result_path(name, folder))


if __name__ == "__main__":
    job = prepare(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
    start = time.perf_counter()
    job()
    seconds = time.perf_counter() - start
    status = Path("/proc/self/status")
    # On Linux, ru_maxrss starts from the parent's own peak.
    if status.exists():
        peak = 1024 * int(status.read_text().partition("VmHWM:")[2].split()[0])
    else:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(seconds, peak)
