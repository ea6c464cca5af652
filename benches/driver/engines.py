"""Builds the engines, and runs one workload on one of them in a new process."""

import json
import os
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from . import postgres
from .tools import BENCHES, TARGET, call, progress

MILLISECONDS_PER_PROCESS = 150
COUNTED = {"loop", "loop-stream", "chat", "chat-stream"}
# The peers talk to nothing but this machine.
ENVIRONMENT = {
    **os.environ,
    **dict.fromkeys(["NO_PROXY", "no_proxy"], "127.0.0.1"),
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "true",
    "LANGSMITH_TRACING": "false",
}


@cache
def build(workspace):
    progress(f"building {workspace}")
    call("cargo", "build", "--release", "--target-dir", workspace / "target", cwd=workspace)
    return workspace / "target/release"


@cache
def python():
    progress("installing LangGraph")
    call(sys.executable, "-m", "venv", TARGET / "venv")
    # pip takes minutes over these packages, and uv takes seconds.
    call(TARGET / "venv/bin/pip", "install", "uv")
    call(TARGET / "venv/bin/uv", "pip", "install", "--python", TARGET / "venv", "-r", BENCHES / "peers/requirements.txt")
    return TARGET / "venv/bin/python"


def command(engine):
    if engine == "langgraph":
        return [python(), BENCHES / "peers/langgraph_engine.py"]
    return [build(BENCHES if engine in ("ours", "hand-written") else BENCHES / "peers") / engine]


def run(arguments, environment=ENVIRONMENT):
    """Returns an engine's result, which follows whatever it logs."""
    return json.loads(call(*arguments, env=environment).splitlines()[-1])


def prepare(engine, job, size, cleanup):
    program = command(engine)
    environment = dict(ENVIRONMENT)
    if job.startswith("postgres"):
        program = [build(BENCHES) / "ours-postgres"]
        environment["BENCH_POSTGRES_URL"] = postgres.server(cleanup)
    counts = {}
    if engine == "ours" and job in COUNTED:
        counts = json.loads(call(build(BENCHES) / "counts", job, size))

    def measure():
        # Not in the system's temporary folder, which may be in memory and sync for free.
        with TemporaryDirectory(dir=TARGET) as folder:
            result = run([*program, job, size, MILLISECONDS_PER_PROCESS, folder], environment)
            files = [path for path in Path(folder).rglob("*") if path.is_file()]
            disk_bytes = None if job.startswith("postgres") else sum(path.stat().st_size for path in files)
        return {**result, "disk_bytes": disk_bytes, **counts}

    return measure
