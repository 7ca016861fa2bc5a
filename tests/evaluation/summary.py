"""Adds trials up, and words the totals as a Markdown table."""

from collections import Counter
from statistics import fmean

_MEANS = ("requests", "input_tokens", "output_tokens", "seconds", "host_seconds")
_TITLES = ("case", "rows", "right", "requests", "tokens in", "tokens out", "seconds", "on host", "failures")
HEADER = f"| {' | '.join(_TITLES)} |\n|{'---|' * len(_TITLES)}"


def summarise(trials):
    right = sum(trial["right"] for trial in trials)
    return {
        "right": right,
        "of": len(trials),
        "success_rate": right / len(trials),
        **{f"mean_{name}": fmean(trial[name] for trial in trials) for name in _MEANS},
        "failures": dict(Counter(trial["failure"] for trial in trials if not trial["right"]).most_common()),
    }


def totals(results):
    """A summary of all cases at each size."""
    sizes = {}
    for result in results:
        sizes.setdefault(result["rows"], []).extend(result["trials"])
    return [{"case": "all", "rows": rows, **summarise(trials)} for rows, trials in sizes.items()]


def line(result):
    failures = ", ".join(f"{kind} {count}" for kind, count in result["failures"].items())
    return (
        "| {case} | {rows:,} | {right}/{of} ({success_rate:.0%}) | {mean_requests:.1f} "
        "| {mean_input_tokens:,.0f} | {mean_output_tokens:,.0f} | {mean_seconds:.1f} "
        "| {mean_host_seconds:.2f} | {kinds} |"
    ).format(**result, kinds=failures)
