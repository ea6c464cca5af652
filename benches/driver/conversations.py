"""Runs one turn of a stored conversation, or of an agent, in a new process."""

from functools import cache
from tempfile import TemporaryDirectory

from . import model
from .engines import ENVIRONMENT, build, python, run
from .tools import BENCHES, TARGET


def command(engine):
    if engine == "langgraph":
        return [python(), BENCHES / "peers/langgraph_chat.py"]
    if engine == "rig":
        return [build(BENCHES / "peers") / engine]
    return [build(BENCHES) / f"{engine}-chat"]


@cache
def history(engine, turns, cleanup):
    """Has the engine write a conversation, and returns its database."""
    folder = cleanup.enter_context(TemporaryDirectory(dir=TARGET))
    run([*command(engine), "history", turns, 0, folder])
    return f"{folder}/databases/0.db"


def prepare(engine, job, size, cleanup):
    program = command(engine)
    if job.startswith("agent"):
        path = "burst" if job == "agent-burst" else "paced"
        job, given = "agent", {"BENCH_MODEL_URL": f"{model.server(cleanup)}/{path}/v1"}
    else:
        given = {"BENCH_HISTORY": history(engine, size, cleanup)}

    def measure():
        with TemporaryDirectory(dir=TARGET) as folder:
            # With no time for a second trial, each begins in a new process.
            return run([*program, job, size, 0, folder], {**ENVIRONMENT, **given})

    return measure
