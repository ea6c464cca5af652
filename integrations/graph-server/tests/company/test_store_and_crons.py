"""The unmodified langgraph-sdk against the store and the crons of tests/server/company.rs."""

import os
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest
from langgraph_sdk import get_sync_client
from langgraph_sdk.errors import NotFoundError, UnprocessableEntityError
from langgraph_sdk.schema import Cron, Item


@pytest.fixture
def client(request):
    """A tenant of the test's own."""
    with get_sync_client(url=os.environ["SERVER_URL"], api_key=None, headers={"x-tenant": request.node.name}) as client:
        yield client


def test_items(client):
    store = client.store
    store.put_item(["users", "ann"], key='["a"] b/c', value={"likes": "owls"}, ttl=5)
    item = store.get_item(["users", "ann"], key='["a"] b/c')
    assert set(item) == Item.__required_keys__
    assert (item["namespace"], item["value"]) == (["users", "ann"], {"likes": "owls"})
    store.delete_item(["users", "ann"], key='["a"] b/c')
    assert store.get_item(["users", "ann"], key='["a"] b/c') is None


def test_search_and_namespaces(client):
    store = client.store
    store.put_item(["users", "ann", "pets"], key="rex", value={"text": "a loud dog", "about": {"age": 3}})
    store.put_item(["users", "bob", "pets"], key="tom", value={"text": "a quiet cat", "about": {"age": 9}}, index=["text"])
    store.put_item(["users", "bob", "plans"], key="may", value={"text": "buy a dog"}, index=False)

    def keys(prefix, **options):
        return [item["key"] for item in store.search_items(prefix, **options)["items"]]

    assert keys(["users"]) == ["rex", "tom", "may"]
    assert keys(["users", "bob"], limit=1, offset=1) == ["may"]
    assert keys([], filter={"about": {"age": {"$gt": 3}}}) == keys([], filter={"text": "a quiet cat"}) == ["tom"]
    assert keys([], query="dogs") == ["rex"]
    assert store.list_namespaces(prefix=["users"], max_depth=2)["namespaces"] == [["users", "ann"], ["users", "bob"]]
    assert store.list_namespaces(suffix=["plans"])["namespaces"] == [["users", "bob", "plans"]]
    with pytest.raises(UnprocessableEntityError, match="not supported"):
        keys([], filter={"age": {"$in": [3]}})


def test_a_node_shares_its_callers_memory(client):
    thread = client.threads.create()["thread_id"]
    client.runs.wait(thread, "signer", input={})
    assert [item["value"] for item in client.store.search_items(["visits"])["items"]] == [{"thread": thread}]


def test_crons(client):
    thread, end = client.threads.create()["thread_id"], datetime.now(timezone.utc) + timedelta(days=800)
    alone = client.crons.create("signer", schedule="0 9 1 1 *", input={}, timezone=ZoneInfo("Asia/Tokyo"), end_time=end)
    bound = client.crons.create_for_thread(thread, "signer", schedule="0 9 1 1 *", input={}, metadata={"a": 1}, enabled=False)
    assert set(alone) == Cron.__required_keys__
    assert (datetime.fromisoformat(alone["end_time"]), datetime.fromisoformat(alone["next_run_date"]).hour) == (end, 0)
    assert client.crons.search() == [bound, alone]
    assert client.crons.search(thread_id=thread) == client.crons.search(enabled=False) == client.crons.search(metadata={"a": 1}) == [bound]
    assert client.crons.count(assistant_id="signer") == 2
    changed = client.crons.update(alone["cron_id"], schedule="0 10 1 1 *", end_time=None)
    assert (changed["end_time"], datetime.fromisoformat(changed["next_run_date"]).hour) == (None, 1)
    client.crons.delete(alone["cron_id"])
    with pytest.raises(NotFoundError):
        client.crons.delete(alone["cron_id"])


def test_a_delayed_run(client):
    thread = client.threads.create()["thread_id"]
    run = client.runs.create(thread, "signer", input={}, after_seconds=1)
    assert run["status"] == "pending"
    assert client.runs.join(thread, run["run_id"])["log"] == ["test_a_delayed_run plain"]
