"""A run's results as Markdown."""

import os
import platform
import re
from pathlib import Path

from .plan import SIZES
from .targets import targets
from .tools import call


def markdown(results):
    results = {(result["workload"], result["engine"]): result for result in results}
    parts = [machine(), verdicts(results), real_work(results), engines(results), others(results)]
    return "\n\n".join(filter(None, parts))


def machine():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    rust = call("rustc", "--version").split()[1]
    processor = model[1] if model else platform.machine()
    return f"{os.cpu_count()} cores of {processor}, Linux, Rust {rust}, Python {platform.python_version()}."


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if rows else ""


def number(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def scaled(value, units):
    while value >= 1000 and len(units) > 1:
        value, units = value / 1000, units[1:]
    return f"{number(value)} {units[0]}"


def time(nanoseconds):
    return scaled(nanoseconds, ["ns", "µs", "ms", "s"])


def duration(result):
    return time(result["median_ns"] / (1 if result["workload"].startswith("many") else result["units"]))


def size(count):
    return scaled(count, ["B", "kB", "MB", "GB"])


def cell(result):
    workload = result["workload"]
    parts = [duration(result)]
    if workload.startswith(("many", "fanout-x10")):
        parts.append(size(result["peak_bytes"]))
    if workload.startswith("durable"):
        parts.append(size(result["disk_bytes"]))
    if "written_bytes" in result:
        parts.append(size(result["written_bytes"]))
    if workload == "serve-long":
        parts.append(size(result["last_bytes"]))
    elif "first_token_ns" in result:
        parts.append(f"first token in {time(result['first_token_ns'])} / {time(result['first_token_p99_ns'])}")
    if "dependencies" in result:
        parts.append(f"{result['dependencies']} crates")
    return ", ".join(parts)


def verdicts(results):
    rows = []
    for target in targets(results):
        try:
            figure = target.figure()
            hand = target.or_at_most() if target.or_at_most else None
        except KeyError:
            continue
        if target.at_least is not None:
            goal, met = f"≥ {target.at_least}", figure >= target.at_least
        elif hand is None:
            goal, met = f"≤ {target.at_most}", figure <= target.at_most
        else:
            goal = f"≤ {target.at_most}, or hand-written's {number(hand)}"
            met = figure <= max(target.at_most, hand)
        rows.append([f"`{target.workload}`", target.what, goal, number(figure), "met" if met else "**missed**"])
    return table(["Workload", "Figure", "Target", "Measured", "Verdict"], rows)


SHARED = [*SIZES, "loop-traced", "cold-build"]
REAL_WORK = ("turn", "team-turn", "agent", "serve")


def grid(results, workloads):
    """The engines that ran any of the workloads, and the cell for each pair."""
    names = dict.fromkeys(engine for workload, engine in results if workload in workloads)
    return names, lambda *key: cell(results[key]) if key in results else ""


def engines(results):
    workloads = list(dict.fromkeys(workload for workload, _ in results if workload in SHARED))
    names, at = grid(results, workloads)
    rows = [[name, *(at(workload, name) for workload in workloads)] for name in names]
    return table(["Engine", *(f"`{workload}`" for workload in workloads)], rows)


def real_work(results):
    return by_workload(results, lambda workload: workload.startswith(REAL_WORK))


def others(results):
    return by_workload(results, lambda workload: workload not in SHARED and not workload.startswith(REAL_WORK))


def by_workload(results, is_wanted):
    workloads = list(dict.fromkeys(workload for workload, _ in results if is_wanted(workload)))
    names, at = grid(results, workloads)
    rows = [[f"`{workload}`", *(at(workload, name) for name in names)] for workload in workloads]
    return table(["Workload", *names], rows)
