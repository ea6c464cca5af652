import asyncio
import os

import httpx
import pytest
from langgraph_sdk import get_client
from langgraph_sdk.errors import ConflictError, NotFoundError
from langgraph_sdk.schema import Run, TaskPayload, TaskResultPayload

OWLS = {"topic": "owls"}


def data(parts, event):
    return [part.data for part in parts if part.event == event]


def test_wait_and_memory_across_turns(client, thread):
    created = []
    assert client.runs.wait(thread, "writer", input=OWLS, on_run_created=created.append)["draft"] == "A story about owls"
    assert created == [{"thread_id": thread, "run_id": client.runs.list(thread)[0]["run_id"]}]
    assert client.runs.wait(thread, "writer", input={"log": ["again"]})["log"] == ["plan", "write", "again", "plan", "write"]


def test_stream_values(client, thread):
    parts = list(client.runs.stream(thread, "writer", input=OWLS))
    assert [part.event for part in parts] == ["metadata", "values", "values", "values", "end"]
    assert [values["log"] for values in data(parts, "values")] == [[], ["plan"], ["plan", "write"]]
    assert client.runs.get(thread, parts[0].data["run_id"])["status"] == "success"


def test_stream_updates_custom_and_tasks(client, thread):
    parts = list(client.runs.stream(thread, "writer", input=OWLS, stream_mode=["updates", "custom", "tasks"]))
    assert data(parts, "updates") == [
        {"plan": {"plan": "about owls", "log": ["plan"]}},
        {"write": {"draft": "A story about owls", "log": ["write"]}},
    ]
    assert data(parts, "custom") == [{"progress": 50}]
    started, ended, *_ = tasks = data(parts, "tasks")
    assert [task["name"] for task in tasks] == ["plan", "plan", "write", "write"]
    assert set(started) >= TaskPayload.__required_keys__ and set(ended) >= TaskResultPayload.__required_keys__
    assert (ended["id"], ended["result"]["plan"]) == (started["id"], "about owls")


def test_stream_tokens(client, thread):
    parts = list(client.runs.stream(thread, "writer", input=OWLS, stream_mode=["messages-tuple", "messages"]))
    chunks = data(parts, "messages")
    assert [(chunk["content"], about["langgraph_node"]) for chunk, about in chunks] == [("A story ", "write"), ("about owls", "write")]
    assert [message["content"] for [message] in data(parts, "messages/partial")] == ["A story ", "A story about owls"]
    assert [message["content"] for [message] in data(parts, "messages/complete")] == ["A story about owls"]
    assert [list(about) for about in data(parts, "messages/metadata")] == [[chunks[0][0]["id"]]]


def test_tokens_of_a_retry_are_a_new_message(client, thread):
    chunks = data(client.runs.stream(thread, "broken", input={}, stream_mode="messages-tuple"), "messages")
    assert [about["attempt"] for _, about in chunks] == [1, 2]
    assert chunks[0][0]["id"] != chunks[1][0]["id"]


def test_stream_subgraphs(client):
    def updates(**options):
        parts = client.runs.stream(None, "nested", input=OWLS, stream_mode="updates", version="v2", **options)
        return [([name.split(":")[0] for name in part["ns"]], *part["data"]) for part in parts if part["type"] == "updates"]

    assert updates() == [([], "team"), ([], "__interrupt__")]
    inner = [(["team"], "plan"), (["team"], "write"), ([], "team"), (["editors"], "plan"), ([], "__interrupt__")]
    assert updates(stream_subgraphs=True) == inner


def test_background_run(client, thread):
    run = client.runs.create(thread, "writer", input=OWLS, metadata={"by": "ann"}, multitask_strategy="reject", durability="sync")
    assert set(run) >= set(Run.__annotations__) - {"cancel_reason"}
    assert client.runs.join(thread, run["run_id"])["draft"] == "A story about owls"
    ended = client.runs.get(thread, run["run_id"])
    assert (ended["status"], ended["metadata"]) == ("success", {"by": "ann"})

    parts = list(client.runs.join_stream(thread, run["run_id"], stream_mode=["updates"]))
    assert [part.event for part in parts] == ["metadata", "updates", "updates", "end"]
    assert list(client.runs.join_stream(thread, run["run_id"], stream_mode="updates", last_event_id=parts[1].id)) == parts[2:]
    assert len(data(client.runs.join_stream(thread, run["run_id"]), "values")) == 3


def test_list_and_delete(client, thread):
    client.runs.wait(thread, "broken", input={}, raise_error=False)
    client.runs.wait(thread, "broken", input={"topic": "mended"})
    second, first = client.runs.list(thread)
    assert (first["status"], second["status"]) == ("error", "success")
    assert client.runs.list(thread, status="error") == client.runs.list(thread, offset=1) == [first]
    assert client.runs.list(thread, limit=1, select=["run_id", "status"]) == [{"run_id": second["run_id"], "status": "success"}]
    client.runs.delete(thread, first["run_id"])
    with pytest.raises(NotFoundError):
        client.runs.get(thread, first["run_id"])


def test_a_busy_thread_answers_409(client, thread, napping):
    assert client.threads.get(thread)["status"] == "busy"
    for call in [
        lambda: client.runs.create(thread, "sleeper", input={}),
        lambda: list(client.runs.stream(thread, "sleeper", input={})),
        lambda: client.runs.wait(thread, "sleeper", input={}),
        lambda: client.threads.update_state(thread, OWLS),
        lambda: client.threads.delete(thread),
        lambda: client.runs.delete(thread, napping),
    ]:
        with pytest.raises(httpx.HTTPStatusError) as error:
            call()
        assert error.value.response.status_code == 409


@pytest.mark.parametrize("wait", [True, False])
def test_cancel_keeps_finished_steps(client, thread, napping, wait):
    client.runs.cancel(thread, napping, wait=wait)
    if not wait:
        client.runs.join(thread, napping)
    assert client.runs.get(thread, napping)["status"] == "interrupted"
    with pytest.raises(ConflictError):
        client.runs.cancel(thread, napping)
    assert client.runs.wait(thread, "sleeper", command={"update": {"amount": 0}})["log"] == ["plan", "nap", "write"]


def test_a_dropped_stream_cancels_if_asked(client, thread, napping):
    stream = client.runs.join_stream(thread, napping, cancel_on_disconnect=True)
    next(stream)
    stream.close()
    client.runs.join(thread, napping)
    assert client.runs.get(thread, napping)["status"] == "interrupted"


def test_a_failure_is_reported_and_can_be_mended(client, thread):
    [error] = data(client.runs.stream(thread, "broken", input=OWLS), "error")
    assert "flaky" in error["message"] and "no luck with owls" in error["message"]
    assert "no luck" in client.threads.get_state(thread)["tasks"][0]["error"]
    with pytest.raises(Exception, match="no luck with owls"):
        client.runs.wait(thread, "broken")
    client.threads.update_state(thread, {"topic": "mended"})
    assert client.runs.wait(thread, "broken")["log"] == ["plan", "flaky"]


def test_recursion_limit(client, thread):
    with pytest.raises(Exception, match="GraphRecursionError"):
        client.runs.wait(thread, "looper", input={"amount": 5}, config={"recursion_limit": 3})
    assert len(client.runs.wait(thread, "looper")["log"]) == 5


def test_runs_without_a_thread(client):
    before = client.threads.count()
    assert client.runs.wait(None, "writer", input=OWLS)["plan"] == "about owls"
    assert data(client.runs.stream(None, "writer", input=OWLS), "values")[-1]["plan"] == "about owls"
    assert client.threads.count() == before
    run = client.runs.create(None, "writer", input=OWLS, on_completion="keep")
    assert client.runs.join(run["thread_id"], run["run_id"])["plan"] == "about owls"


def test_a_missing_thread_is_created_only_if_asked(client):
    with pytest.raises(NotFoundError):
        client.runs.create("fresh", "writer", input=OWLS)
    assert client.runs.wait("fresh", "writer", input=OWLS, if_not_exists="create")["plan"] == "about owls"


def test_the_async_client():
    async def drafts():
        async with get_client(url=os.environ["SERVER_URL"], api_key="secret") as client:

            async def draft(topic):
                thread = (await client.threads.create())["thread_id"]
                parts = [part async for part in client.runs.stream(thread, "writer", input={"topic": topic})]
                return data(parts, "values")[-1]["draft"]

            return await asyncio.gather(*(draft(str(number)) for number in range(20)))

    assert asyncio.run(drafts()) == [f"A story about {number}" for number in range(20)]
