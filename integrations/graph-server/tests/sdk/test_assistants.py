import os

import pytest
from langgraph_sdk import get_sync_client
from langgraph_sdk.errors import AuthenticationError, NotFoundError
from langgraph_sdk.schema import Assistant, GraphSchema


def edges(graph):
    return {(edge["source"], edge["target"]) for edge in graph["edges"]}


def test_get(client):
    assistant = client.assistants.get("writer")
    assert set(assistant) == Assistant.__required_keys__
    assert (assistant["graph_id"], assistant["description"]) == ("writer", "Plans, then writes.")
    with pytest.raises(NotFoundError, match="nobody"):
        client.assistants.get("nobody")


def test_search_and_count(client):
    search = client.assistants.search
    assert client.assistants.count() == len(search()) == 8
    assert client.assistants.count(metadata={"created_by": "nobody"}) == 0
    assert search(graph_id="poll", select=["name"]) == [{"name": "poll"}]
    assert [each["name"] for each in search(name="ER", sort_by="name", sort_order="desc", limit=2, offset=1)] == ["sleeper", "looper"]
    assert search(limit=3, response_format="object")["next"] == "3"
    assert search(limit=8, response_format="object")["next"] is None


def test_graph(client):
    graph = client.assistants.get_graph("writer")
    assert [node["id"] for node in graph["nodes"]] == ["__start__", "plan", "write", "__end__"]
    assert edges(graph) == {("__start__", "plan"), ("plan", "write"), ("write", "__end__")}
    routes = [edge for edge in client.assistants.get_graph("looper")["edges"] if edge["conditional"]]
    assert [edge["target"] for edge in routes] == ["plan", "__end__"]
    assert all(edge["data"] for edge in routes)


def test_graph_with_subgraphs_opened(client):
    graph = client.assistants.get_graph("nested", xray=True)
    assert {("__start__", "team:__start__"), ("team:plan", "team:write"), ("team:__end__", "editors:__start__")} <= edges(graph)
    assert {node for edge in edges(graph) for node in edge} == {node["id"] for node in graph["nodes"]}


def test_schemas(client):
    schemas = client.assistants.get_schemas("writer")
    assert set(schemas) == GraphSchema.__required_keys__
    types = {name: field["type"] for name, field in schemas["state_schema"]["properties"].items()}
    assert types == {"topic": "string", "plan": "string", "draft": "string", "amount": "integer", "log": "array"}


def test_the_token_is_needed():
    with pytest.raises(AuthenticationError):
        get_sync_client(url=os.environ["SERVER_URL"], api_key=None).assistants.search()
