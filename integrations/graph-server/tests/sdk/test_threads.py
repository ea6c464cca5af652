import uuid
from datetime import datetime

import pytest
from langgraph_sdk.errors import ConflictError, NotFoundError, UnprocessableEntityError
from langgraph_sdk.schema import Thread, ThreadState


def test_create_get_update_delete(client):
    created = client.threads.create(metadata={"owner": "ann"})
    thread = created["thread_id"]
    assert set(created) >= set(Thread.__annotations__) - {"extracted"}
    assert uuid.UUID(thread) and datetime.fromisoformat(created["created_at"]).tzinfo
    assert client.threads.get(thread) == created
    assert client.threads.update(thread, metadata={"team": "red"})["metadata"] == {"owner": "ann", "team": "red"}
    assert client.threads.update(thread, metadata={"team": "blue"}, return_minimal=True) is None
    assert client.threads.get(thread)["metadata"]["team"] == "blue"

    client.runs.wait(thread, "writer", input={"topic": "owls"})
    client.threads.delete(thread)
    with pytest.raises(NotFoundError):
        client.threads.get(thread)
    client.threads.create(thread_id=thread, graph_id="writer")
    assert client.threads.get_history(thread) == client.runs.list(thread) == []


def test_an_id_of_the_clients_own(client):
    thread = "it's a/b?c=\"d\" é"
    client.threads.create(thread_id=thread, metadata={"first": True})
    with pytest.raises(ConflictError):
        client.threads.create(thread_id=thread)
    assert client.threads.create(thread_id=thread, if_exists="do_nothing")["metadata"] == {"first": True}
    assert client.runs.wait(thread, "writer", input={"topic": "owls"})["plan"] == "about owls"


def test_search_and_count(client):
    tag = {"batch": str(uuid.uuid4())}
    idle, paused, failed = [client.threads.create(metadata=tag)["thread_id"] for _ in range(3)]
    client.runs.wait(failed, "broken", input={}, raise_error=False)
    client.runs.wait(paused, "asker", input={})
    client.runs.wait(idle, "writer", input={"topic": "owls"})

    def search(**filters):
        return [thread["thread_id"] for thread in client.threads.search(metadata=tag, **filters)]

    assert search() == [failed, paused, idle]
    assert search(sort_by="updated_at") == [idle, paused, failed]
    assert search(sort_order="asc", limit=1, offset=1) == [paused]
    assert [search(status=status) for status in ("idle", "interrupted", "error", "busy")] == [[idle], [paused], [failed], []]
    assert search(values={"topic": "owls", "log": ["write"]}) == search(ids=[idle, "missing"]) == [idle]
    assert client.threads.search(ids=[idle], select=["status"]) == [{"status": "idle"}]
    assert client.threads.count(metadata=tag) == 3
    assert client.threads.count(metadata={**tag, "graph_id": "asker"}, status="interrupted") == 1


def test_a_thread_stays_with_its_graph(client, thread):
    client.runs.wait(thread, "writer", input={})
    with pytest.raises(UnprocessableEntityError, match="belongs to"):
        client.runs.create(thread, "asker", input={})


def test_state_and_history(client, thread):
    assert client.threads.get_state(thread)["values"] == {}
    client.runs.wait(thread, "writer", input={"topic": "owls"})
    history = client.threads.get_history(thread)
    head, middle, first = history
    assert set(head) == ThreadState.__required_keys__
    assert client.threads.get_state(thread) == {**head, "metadata": {**head["metadata"], "phase": "done"}}
    assert [state["next"] for state in history] == [[], ["write"], ["plan"]]
    assert [state["values"]["log"] for state in history] == [["plan", "write"], ["plan"], []]
    assert [state["metadata"]["source"] for state in history] == ["loop", "loop", "input"]
    assert [state["parent_checkpoint"] for state in history] == [middle["checkpoint"], first["checkpoint"], None]

    checkpoint = middle["checkpoint"]
    assert client.threads.get_state(thread, checkpoint=checkpoint) == middle
    assert client.threads.get_state(thread, checkpoint_id=checkpoint["checkpoint_id"]) == middle
    assert client.threads.get_history(thread, limit=1, before=head["checkpoint"]) == [middle]
    assert client.threads.get_history(thread, before=checkpoint["checkpoint_id"]) == [first]
    assert client.threads.get_state(thread, select=["values.plan", "next"]) == {"values": {"plan": "about owls"}, "next": []}
    assert client.threads.get_history(thread, limit=1, select=["next"]) == [{"next": []}]
    with pytest.raises(NotFoundError):
        client.threads.get_state(thread, checkpoint_id="99")


def test_edits_go_through_reducers_unless_they_overwrite(client, thread):
    client.runs.wait(thread, "writer", input={}, interrupt_before=["write"])
    edited = client.threads.update_state(thread, {"plan": "of mine", "log": ["edit"]})
    state = client.threads.get_state(thread)
    assert (state["checkpoint"], state["next"], state["values"]["log"]) == (edited["checkpoint"], ["write"], ["plan", "edit"])
    client.threads.update_state(thread, {"log": {"__overwrite__": ["fresh"]}, "topic": "owls"})
    story = client.runs.wait(thread, "writer")
    assert (story["draft"], story["log"], story["topic"]) == ("A story of mine", ["fresh", "write"], "owls")


def test_a_bad_edit_changes_nothing(client, thread):
    client.runs.wait(thread, "writer", input={})
    before = client.threads.get_state(thread)
    for values, as_node, words in [({"plan": 7}, None, "plan"), ({"nope": 1}, None, "nope"), ({}, "nobody", "nobody")]:
        with pytest.raises(UnprocessableEntityError, match=words):
            client.threads.update_state(thread, values, as_node=as_node)
    with pytest.raises(NotFoundError):
        client.threads.update_state(thread, {}, checkpoint_id="99")
    assert client.threads.get_state(thread) == before


def test_an_edit_as_a_node_stands_in_for_it(client, thread):
    client.runs.wait(thread, "writer", input={}, interrupt_before=["plan"])
    client.threads.update_state(thread, {"plan": "by hand"}, as_node="plan")
    story = client.runs.wait(thread, "writer")
    assert (story["draft"], story["log"]) == ("A story by hand", ["write"])


def test_a_new_thread_can_be_given_a_state(client):
    thread = client.threads.create(graph_id="writer")["thread_id"]
    client.threads.update_state(thread, {"log": ["seed"]})
    assert client.runs.wait(thread, "writer", input={"topic": "owls"})["log"] == ["seed", "plan", "write"]


def test_a_fork_leaves_the_first_branch_as_it_was(client, thread):
    client.runs.wait(thread, "writer", input={"topic": "owls"})
    original, middle, _ = client.threads.get_history(thread)
    fork = client.threads.update_state(thread, {"plan": "about bats"}, checkpoint=middle["checkpoint"])["checkpoint"]
    assert client.threads.get_state(thread)["parent_checkpoint"] == middle["checkpoint"]
    assert client.runs.wait(thread, "writer", checkpoint=fork)["draft"] == "A story about bats"
    assert client.threads.get_state(thread, checkpoint=original["checkpoint"])["values"] == original["values"]


def test_a_run_from_an_older_checkpoint_replays(client, thread):
    client.runs.wait(thread, "writer", input={"topic": "owls"})
    middle = client.threads.get_history(thread)[1]["checkpoint"]["checkpoint_id"]
    parts = client.runs.stream(thread, "writer", checkpoint_id=middle, stream_mode="updates")
    assert [list(part.data) for part in parts if part.event == "updates"] == [["write"]]
    assert client.threads.get_state(thread)["values"]["log"] == ["plan", "write"]
