"""The unmodified langgraph-sdk against the graphs of tests/server/graphs.rs."""

import os

import pytest
from langgraph_sdk import get_sync_client


@pytest.fixture(scope="session")
def client():
    with get_sync_client(url=os.environ["SERVER_URL"], api_key="secret") as client:
        yield client


@pytest.fixture
def thread(client):
    return client.threads.create()["thread_id"]


@pytest.fixture
def napping(client, thread):
    """The id of a run that is asleep in its second node."""
    run = client.runs.create(thread, "sleeper", input={"amount": 3600})["run_id"]
    next(part for part in client.runs.join_stream(thread, run, stream_mode="custom") if part.data == "napping")
    yield run
    if client.runs.get(thread, run)["status"] == "running":
        client.runs.cancel(thread, run, wait=True)
