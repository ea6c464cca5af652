"""Starts a chat server, has many clients stream turns from it, and reads what that cost the server."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

from .engines import ENVIRONMENT, build, python
from .tools import BENCHES, TARGET, call, free_port

CLIENTS = 200
TURNS = 5
# A server keeps the events of its last 4,096 runs for clients that rejoin, which these waves fill.
WAVES_TO_FILL = 6


def command(engine, has_database):
    """A function of a port and a folder, which gives the command line."""
    if engine != "langgraph":
        program = build(BENCHES) / f"{engine}-server"
        return lambda port, folder: [program, port, *([f"{folder}/chat.db"] if has_database else [])]
    program = python().parent / "langgraph"

    def langgraph(port, folder):
        shutil.copy(BENCHES / "peers/langgraph_served.py", folder)
        graphs = {"dependencies": ["."], "graphs": {"chat": "./langgraph_served.py:chat"}}
        Path(folder, "langgraph.json").write_text(json.dumps(graphs))
        options = ["--no-browser", "--no-reload", "--n-jobs-per-worker", CLIENTS]
        return [program, "dev", "--host", "127.0.0.1", "--port", port, *options]

    return langgraph


@contextmanager
def serving(command_line):
    """Gives the server's URL and its folder in /proc."""
    port = free_port()
    with TemporaryDirectory(dir=TARGET) as folder, open(f"{folder}/log", "w") as log:
        arguments = list(map(str, command_line(port, folder)))
        server = subprocess.Popen(arguments, cwd=folder, env=ENVIRONMENT, stdout=log, stderr=log)
        try:
            while not accepts(port):
                if server.poll() is not None:
                    sys.exit(f"{arguments[0]} did not start:\n{Path(log.name).read_text()}")
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}", Path(f"/proc/{server.pid}")
        finally:
            server.kill()
            server.wait()


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def processor_ns(process):
    user, system = (process / "stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) * 10**9 // os.sysconf("SC_CLK_TCK")


def resident_bytes(process):
    return int(re.search(r"VmRSS:\s*(\d+)", (process / "status").read_text())[1]) * 1024


def wave(url, clients=CLIENTS):
    """Returns the time to each turn's first token."""
    return json.loads(call(build(BENCHES) / "clients", url, clients, TURNS))


def prepare(engine, has_database, waves, _cleanup):
    command_line = command(engine, has_database)

    def measure():
        with serving(command_line) as (url, process):
            wave(url, clients=5)
            before, waits, resident = processor_ns(process), [], []
            for _ in range(waves):
                waits += wave(url)
                resident.append(resident_bytes(process))
            return {
                "samples_ns": [(processor_ns(process) - before) / waves],
                "first_token_ns": median(waits),
                "first_token_p99_ns": quantiles(waits, n=100)[-1],
                "filled_bytes": resident[min(WAVES_TO_FILL, waves) - 1],
                "last_bytes": resident[-1],
            }

    return measure
