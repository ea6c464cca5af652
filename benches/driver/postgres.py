"""A scratch PostgreSQL server with default settings, so that it syncs every commit."""

import os
import shutil
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from .tools import call, free_port


@cache
def server(cleanup):
    """Starts the server, has `cleanup` stop it, and returns its URL."""
    programs = Path(call("pg_config", "--bindir").strip())
    folder = cleanup.enter_context(TemporaryDirectory(dir="/var/tmp"))
    # PostgreSQL refuses to run as root.
    user = "postgres" if os.geteuid() == 0 else None
    if user:
        shutil.chown(folder, user)
    port = free_port()

    def run(program, *arguments):
        call(programs / program, "--pgdata", f"{folder}/data", *arguments, user=user, cwd=folder)

    run("initdb", "--auth=trust", "--username=bench", "--no-sync")
    run("pg_ctl", "start", "--log=log", f"--options=-h 127.0.0.1 -p {port} -k {folder}")
    cleanup.callback(run, "pg_ctl", "stop", "--mode=immediate")
    return f"postgres://bench@127.0.0.1:{port}/postgres?sslmode=disable"
