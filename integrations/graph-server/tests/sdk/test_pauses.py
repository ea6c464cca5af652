import pytest
from langgraph_sdk.errors import UnprocessableEntityError


def test_breakpoints(client, thread):
    client.runs.wait(thread, "sleeper", input={}, interrupt_before=["nap"])
    assert client.threads.get(thread)["status"] == "interrupted"
    assert client.threads.get_state(thread)["next"] == ["nap"]
    assert client.runs.wait(thread, "sleeper", interrupt_before=["nap"], interrupt_after="*")["log"] == ["plan", "nap"]
    assert client.runs.wait(thread, "sleeper")["log"] == ["plan", "nap", "write"]
    with pytest.raises(UnprocessableEntityError, match="nobody"):
        client.runs.create(thread, "sleeper", input={}, interrupt_after=["nobody"])


def test_a_breakpoint_in_a_subgraph(client, thread):
    client.runs.wait(thread, "nested", input={"topic": "owls"}, interrupt_before=["team:write"])
    [task] = client.threads.get_state(thread, subgraphs=True)["tasks"]
    assert (task["name"], task["state"]["next"], task["state"]["values"]["plan"]) == ("team", ["write"], "about owls")
    assert client.threads.get_state(thread)["tasks"][0]["state"] is None


def test_a_question_shows_everywhere_and_is_answered(client, thread):
    parts = list(client.runs.stream(thread, "asker", input={"topic": "owls"}, stream_mode=["values", "updates"]))
    state = client.threads.get_state(thread)
    [question] = state["interrupts"]
    assert question["value"] == {"text": "about owls"}
    assert [part.event for part in parts if part.data and part.data.get("__interrupt__") == [question]] == ["updates", "values"]
    assert state["tasks"][0]["interrupts"] == [question]
    assert client.threads.get(thread)["interrupts"] == {state["tasks"][0]["id"]: [question]}
    assert client.runs.wait(thread, "asker", command={"resume": {"edit": "bats"}}, strict_resume=True)["log"] == ["plan", "edited to bats"]
    with pytest.raises(UnprocessableEntityError, match="no open question"):
        client.runs.create(thread, "asker", command={"resume": "approve"})


def test_a_wrong_answer_leaves_the_question_open(client, thread):
    questions = client.runs.wait(thread, "asker", input={})["__interrupt__"]
    with pytest.raises(Exception, match="maybe"):
        client.runs.wait(thread, "asker", command={"resume": "maybe"})
    assert client.threads.get_state(thread)["interrupts"] == questions
    assert client.runs.wait(thread, "asker", command={"resume": "deny"})["log"] == ["plan", "Deny"]


def test_an_answer_with_an_edit(client, thread):
    client.runs.wait(thread, "asker", input={})
    story = client.runs.wait(thread, "asker", command={"resume": "approve", "update": {"log": ["edit"]}})
    assert story["log"] == ["plan", "edit", "Approve"]


def test_several_questions_are_answered_by_id(client, thread):
    ann, bob = client.runs.wait(thread, "poll", input={})["__interrupt__"]
    assert (ann["value"], bob["value"]) == ("ann", "bob")
    for resume in [True, {ann["id"]: True, "stale": True}]:
        with pytest.raises(UnprocessableEntityError, match="open"):
            client.runs.create(thread, "poll", command={"resume": resume})
    assert client.runs.wait(thread, "poll", command={"resume": {bob["id"]: False}})["__interrupt__"] == [ann]
    assert client.runs.wait(thread, "poll", command={"resume": True})["log"] == ["ann: true", "bob: false"]


def test_a_question_in_a_subgraph(client, thread):
    [question] = client.runs.wait(thread, "nested", input={})["__interrupt__"]
    assert client.runs.wait(thread, "nested", command={"resume": {question["id"]: "approve"}})["log"] == ["plan", "write", "plan", "Approve"]
