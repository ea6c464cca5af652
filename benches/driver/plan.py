"""Everything that is measured."""

from dataclasses import dataclass
from functools import partial
from typing import Callable

from . import compiling, conversations, engines, model, serving

OURS, HAND = "ours", "hand-written"
# Floors that show what stands between us and a target.
HAND_UNTYPED, ENGINE_ONLY = "hand-written-untyped", "engine-only"
RUST_PEERS = ["cano", "graph-flow", "adk-graph", "juncture"]
PEERS = [*RUST_PEERS, "langgraph"]
SIZES = {"loop": 10_000, "chat": 1_000, "fanout": 10_000, "many": 10_000, "durable": 1_000}
MESSAGE_BYTES = 1024
STEPS_PER_THREAD = 100
REOPENED_THREADS = 16
TURNS = [100, 1_000, 10_000]
TEAMS = ["subgraph", "swarm", "supervisor"]


@dataclass(frozen=True)
class Case:
    workload: str
    engine: str
    units: int
    """How many steps, tasks or runs one sample holds."""
    prepare: Callable
    """Builds what the case needs. Takes an `ExitStack` for whatever must be stopped at the end, and
    returns a function that measures once."""
    rounds: int = 1
    """The fewest rounds that it takes part in, however slow it is."""


def running(workload, names, size, job=None, units=None, rounds=1):
    """`job` is what the engines call the workload, where it has several names here."""
    return [
        Case(workload, name, units or size, partial(engines.prepare, name, job or workload, size), rounds)
        for name in names
    ]


def conversing(workload, names, job, size):
    return [Case(workload, name, 1, partial(conversations.prepare, name, job, size), rounds=3) for name in names]


def served(workload, names, has_database, waves=1):
    turns = serving.CLIENTS * serving.TURNS
    for name in names:
        rounds = 1 if name == "langgraph" or waves > 1 else 5
        yield Case(workload, name, turns, partial(serving.prepare, name, has_database, waves), rounds)


def real_work():
    for job in ["turn", "turn-cold"]:
        for turns in TURNS:
            yield from conversing(f"{job}-{turns}", [OURS, HAND, "langgraph"], job, turns)
    for turns in TURNS:
        prepare = partial(conversations.prepare, HAND, "turn-cold-untyped", turns)
        yield Case(f"turn-cold-{turns}", HAND_UNTYPED, 1, prepare, rounds=3)
    for team in TEAMS:
        for turns in TURNS[:2]:
            job, names = f"team-turn-{team}", [OURS, "langgraph"] if team == "subgraph" else [OURS]
            yield from conversing(f"{job}-{turns}", names, job, turns)
    for job in ["agent", "agent-burst"]:
        yield from conversing(job, [OURS, HAND, "rig", "langgraph"], job, model.TOKENS)
    yield from served("serve", [OURS, HAND, ENGINE_ONLY, "langgraph"], has_database=False)
    yield from served("serve-sqlite", [OURS, HAND], has_database=True)
    yield from served("serve-long", [OURS], has_database=True, waves=4 * serving.WAVES_TO_FILL)


def cases():
    yield from real_work()
    yield from running("loop-traced", [OURS, HAND, *PEERS], SIZES["loop"])
    for workload in ["loop", "chat", "fanout", "many"]:
        yield from running(workload, [OURS, HAND, *PEERS], SIZES[workload])
    size = SIZES["durable"]
    yield from running("durable", [OURS, HAND, "adk-graph", "juncture", "langgraph"], size)
    yield Case("durable", "langgraph-delta", size, partial(engines.prepare, "langgraph", "durable-delta", size))

    for workload, size in SIZES.items():
        yield from running(f"{workload}-x10", [OURS, HAND], size * 10, workload)
    for workload in ["loop", "chat"]:
        yield from running(f"{workload}-stream", [OURS], SIZES[workload])

    rounds = 40_000_000
    yield from running("branches", [OURS, HAND], rounds, units=1)
    yield from running("branches-in-sequence", [OURS], rounds, units=1)

    yield from running("durable-100", [OURS, HAND], 100, "durable")
    for steps in [1_000, 10_000]:
        # Writing the longer history is slow, and would otherwise keep it out of most rounds.
        yield from running(f"reopen-{steps}", [OURS], steps, "reopen", units=REOPENED_THREADS, rounds=9)
    for store in ["sqlite", "postgres"]:
        for threads in [1, 100]:
            yield from running(f"{store}-{threads}", [OURS], threads, store, threads * STEPS_PER_THREAD)

    for job in ["postgres-once", "answers"]:
        for tasks in [1_000, 10_000]:
            yield from running(f"{job}-{tasks}", [OURS], tasks, job)

    for name, source in compiling.GRAPHS.items():
        yield Case(f"check-{name}", OURS, 1, partial(compiling.prepare_check, source))
    for name in [OURS, *RUST_PEERS]:
        yield Case("cold-build", name, 1, partial(compiling.prepare_cold_build, name), rounds=5)


CASES = list(cases())
