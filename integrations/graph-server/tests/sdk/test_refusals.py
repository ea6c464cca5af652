"""What the server does not support, it refuses. docs/chat.md has the same list."""

import pytest
from langgraph_sdk.errors import APIStatusError

RUN_OPTIONS = [
    {"webhook": "/hook"},
    {"feedback_keys": ["score"]},
    {"langsmith_tracing": {"project_name": "a"}},
    {"input": None, "command": {"goto": "write"}},
    {"command": {"resume": 1}},
    {"on_completion": "delete"},
    {"checkpoint": {"checkpoint_ns": "team:1"}},
    *({"durability": mode} for mode in ("async", "exit")),
]

CALLS = {
    "assistants.update": lambda c, t: c.assistants.update("writer", name="a"),
    "assistants.delete": lambda c, t: c.assistants.delete("writer"),
    "assistants.set_latest": lambda c, t: c.assistants.set_latest("writer", 1),
    "threads.create ttl": lambda c, t: c.threads.create(ttl=5),
    "threads.create supersteps": lambda c, t: c.threads.create(supersteps=[{"updates": []}]),
    "threads.update ttl": lambda c, t: c.threads.update(t, metadata={}, ttl=5),
    "threads.get include": lambda c, t: c.threads.get(t, include=["ttl"]),
    "threads.search extract": lambda c, t: c.threads.search(extract={"a": "values.plan"}),
    "threads.get_history checkpoint": lambda c, t: c.threads.get_history(t, checkpoint={"checkpoint_ns": "a"}),
    "threads.prune": lambda c, t: c.threads.prune([t]),
    "threads.search select": lambda c, t: c.threads.search(select=["colour"]),
    "threads.join_stream": lambda c, t: list(c.threads.join_stream(t)),
    "runs.create_batch": lambda c, t: c.runs.create_batch([{"assistant_id": "writer"}]),
    "runs.cancel_many": lambda c, t: c.runs.cancel_many(status="all"),
    "store.put_item": lambda c, t: c.store.put_item(["a"], key="b", value={}),
}


def assert_refused(call):
    with pytest.raises(APIStatusError, match="not supported") as error:
        call()
    assert 400 <= error.value.status_code < 500


@pytest.mark.parametrize("options", RUN_OPTIONS, ids=str)
def test_run_options(client, thread, options):
    assert_refused(lambda: list(client.runs.stream(thread, "writer", **{"input": {}, **options})))
    assert client.runs.list(thread) == []


def test_a_large_input(client, thread):
    assert len(client.runs.wait(thread, "writer", input={"draft": "x" * 7_000_000})["log"]) == 2
    with pytest.raises(APIStatusError, match="larger than"):
        client.runs.create(thread, "writer", input={"draft": "x" * 20_000_000})


@pytest.mark.parametrize("name", CALLS)
def test_calls(client, thread, name):
    assert_refused(lambda: CALLS[name](client, thread))
