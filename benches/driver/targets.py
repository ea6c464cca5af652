"""The targets, each as a figure worked out from one run's results."""

from dataclasses import dataclass
from typing import Callable

from .plan import CASES, HAND, MESSAGE_BYTES, OURS, SIZES, TEAMS, TURNS


@dataclass
class Target:
    workload: str
    what: str
    figure: Callable[[], float]
    at_least: float | None = None
    at_most: float | None = None
    or_at_most: Callable[[], float] | None = None
    """Hand-written code's figure, where doing as well as that is enough."""


def targets(results):
    """A figure raises `KeyError` if the run left out something that it needs."""

    def get(workload, field, engine=OURS):
        return results[workload, engine][field]

    def cost(workload, engine=OURS):
        return get(workload, "median_ns", engine) / get(workload, "units", engine)

    def lead(workload):
        peers = [case.engine for case in CASES if case.workload == workload and case.engine not in (OURS, HAND)]
        return min(cost(workload, peer) for peer in peers) / cost(workload)

    def beats_peers(workload, times):
        return Target(workload, "times faster than the fastest peer", lambda: lead(workload), at_least=times)

    def near_hand(workload, times, what="time ÷ hand-written"):
        return Target(workload, what, lambda: cost(workload) / cost(workload, HAND), at_most=times)

    def none(workload, field, what):
        return Target(workload, what, lambda: get(workload, field) / get(workload, "units"), at_most=0)

    def grows(workload, what, large, small):
        def growth(engine=OURS):
            return cost(large, engine) / cost(small, engine)

        return Target(workload, what, growth, at_most=1.3, or_at_most=lambda: growth(HAND))

    def memory(workload, engine=OURS):
        return get(workload, "added_bytes", engine) / get(workload, "units", engine)

    def streaming(workload):
        stream = f"{workload}-stream"
        yield Target(stream, "ns more per step", lambda: cost(stream) - cost(workload), at_most=300)
        yield none(stream, "clones", "state clones per step")

    def shares_commits(store):
        what = "steps per second ÷ one thread's"
        return Target(f"{store}-100", what, lambda: cost(f"{store}-1") / cost(f"{store}-100"), at_least=5)

    def added(graph):
        return (cost(f"check-{graph}") - cost("check-1")) / 1e9

    def on_disk():
        return get("durable", "disk_bytes") / (SIZES["durable"] * MESSAGE_BYTES)

    def beats(workload, peer, times, what="times faster than LangGraph"):
        return Target(workload, what, lambda: cost(workload, peer) / cost(workload), at_least=times)

    def steady(workload, field, what, large, small, times=1.1):
        return Target(workload, what, lambda: get(large, field) / get(small, field), at_most=times)

    def linear(job):
        """Quadratic work would give 10. Linear work gives more than 1 once it outgrows the processor's caches."""
        what = "time per task, 10,000 tasks ÷ 1,000"
        return Target(job, what, lambda: cost(f"{job}-10000") / cost(f"{job}-1000"), at_most=2)

    def real_work():
        for side in ["read", "written"]:
            yield steady("turn", f"{side}_bytes", f"bytes {side}, turn 10,000 ÷ turn 100", "turn-10000", "turn-100")
        yield from (near_hand(f"turn-{turns}", 2) for turns in TURNS)
        yield from (beats(f"turn-{turns}", "langgraph", 20) for turns in TURNS[1:])
        yield from (near_hand(f"turn-cold-{turns}", 1.5) for turns in TURNS)
        for job in (f"team-turn-{team}" for team in TEAMS):
            yield steady(job, "written_bytes", "bytes written, turn 1,000 ÷ turn 100", f"{job}-1000", f"{job}-100")
        for job in ["agent", "agent-burst"]:
            yield near_hand(job, 1.3, "CPU ÷ hand-written")
            yield beats(job, "rig", 1, "times less CPU than rig")
            yield beats(job, "langgraph", 20, "times less CPU than LangGraph")
        yield beats("serve", "langgraph", 100, "times less CPU than `langgraph dev`")
        yield near_hand("serve-sqlite", 2, "CPU ÷ hand-written")
        what, long = "memory, after 24,000 runs ÷ after 6,000", "serve-long"
        yield Target(long, what, lambda: get(long, "last_bytes") / get(long, "filled_bytes"), at_most=1.2)

    return [
        *real_work(),
        beats_peers("loop-traced", 1),
        linear("postgres-once"),
        linear("answers"),
        beats_peers("loop", 10),
        none("loop", "allocations", "allocations per step"),
        none("loop", "clones", "state clones per step"),
        near_hand("chat", 1.2),
        beats_peers("fanout", 4),
        near_hand("fanout", 2),
        near_hand("many", 1.1),
        Target("many", "peak memory ÷ hand-written", lambda: get("many", "peak_bytes") / get("many", "peak_bytes", HAND), at_most=2),
        Target("many-x10", "memory per run ÷ hand-written", lambda: memory("many-x10") / memory("many-x10", HAND), at_most=2),
        near_hand("durable", 1.5, "time ÷ a raw insert"),
        beats_peers("durable", 4),
        Target("durable", "bytes on disk ÷ payload", on_disk, at_most=2),
        grows("durable", "cost per step, 10,000 steps ÷ 100", "durable-x10", "durable-100"),
        Target("reopen", "time, 10,000 steps of history ÷ 1,000", lambda: cost("reopen-10000") / cost("reopen-1000"), at_most=1.3),
        shares_commits("sqlite"),
        shares_commits("postgres"),
        *streaming("loop"),
        *streaming("chat"),
        Target("branches", "times faster than in sequence", lambda: cost("branches-in-sequence") / cost("branches"), at_least=1.8),
        *(grows(f"{name}-x10", f"cost per unit ÷ `{name}`", f"{name}-x10", name) for name in SIZES),
        Target("fanout-x10", "memory per task ÷ `fanout`", lambda: memory("fanout-x10") / memory("fanout"), at_most=1.3),
        Target("check-100", "seconds added to `cargo check`", lambda: added(100), at_most=1),
        Target("check-100-promises", "time ÷ `check-100`", lambda: cost("check-100-promises") / cost("check-100"), at_most=1.5),
        Target("check-1000", "time added ÷ `check-100`", lambda: added(1000) / added(100), at_most=15),
        Target("check-branches", "seconds added to `cargo check`", lambda: added("branches"), at_most=10),
        Target("cold-build", "time ÷ the quickest peer's", lambda: 1 / lead("cold-build"), at_most=1.5),
    ]
