"""Measures the cases in turn, round after round, so that a slow spell falls on all of them."""

import time
from contextlib import ExitStack
from statistics import median

from .tools import TARGET, progress

ROUNDS = 9
SECONDS_PER_CASE = 4
"""A case that has taken this long sits out the later rounds."""


def measure(cases):
    TARGET.mkdir(exist_ok=True)
    taken = {case: [] for case in cases}
    seconds = dict.fromkeys(cases, 0)
    with ExitStack() as cleanup:
        once = {case: case.prepare(cleanup) for case in cases}
        for number in range(1, ROUNDS + 1):
            progress(f"round {number} of {ROUNDS}")
            for case in cases:
                if number <= case.rounds or seconds[case] < SECONDS_PER_CASE:
                    start = time.monotonic()
                    taken[case].append(once[case]())
                    seconds[case] += time.monotonic() - start
    return [summary(case, taken[case]) for case in cases]


def summary(case, takes):
    samples = [sample for take in takes for sample in take.pop("samples_ns")]
    figures = {
        name: None if first is None else round(median(take[name] for take in takes))
        for name, first in takes[0].items()
    }
    return {
        "workload": case.workload,
        "engine": case.engine,
        "median_ns": round(median(samples)),
        **figures,
        "units": case.units,
        "samples": len(samples),
    }
