"""Drives Python's SDK and RemoteGraph against the server at a URL, and prints what each scenario ends up with."""

import asyncio
import json
import sys
import traceback
from uuid import uuid4

from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, convert_to_messages
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.pregel.remote import RemoteGraph
from langgraph.types import Command
from langgraph_sdk import get_client

URL = sys.argv[1]
client = get_client(url=URL, api_key=None)
SCENARIOS = []
scenario = SCENARIOS.append


def say(text):
    return {"messages": [HumanMessage(text)]}


def read(values):
    """Gives the messages as LangChain reads them, which it does only if they are well formed."""
    fields = {"type", "id", "content", "tool_calls", "tool_call_id", "status"}
    return [message.model_dump(include=fields) for message in convert_to_messages(values["messages"])]


def remote(graph="chat"):
    return RemoteGraph(graph, url=URL, api_key=None)


def on(thread):
    return {"configurable": {"thread_id": thread}}


def around(graph):
    """A local graph that has a remote one as its node."""
    builder = StateGraph(MessagesState).add_node("remote", remote(graph)).add_edge(START, "remote")
    return builder.compile(checkpointer=InMemorySaver())


async def hold(thread):
    """Starts a run, and gives its id and its key once its reply has stopped before its last word."""
    key = str(uuid4())
    options = {"input": say(f"hold {key}"), "stream_mode": "messages-tuple", "stream_resumable": True}
    async for part in client.runs.stream(thread, "chat", **options):
        if part.event == "metadata":
            run = part.data["run_id"]
        elif part.data[0]["content"] == " hold":
            return run, key


@scenario
async def sdk_streams_a_tool_call(thread):
    parts = client.runs.stream(thread, "chat", input=say("weather Oslo"), stream_mode="messages-tuple")
    streamed = [part.data[0] async for part in parts if part.event == "messages"]
    stored = read((await client.threads.get_state(thread))["values"])
    return {"streamed": [[it["id"], it["type"], it["content"]] for it in streamed], "messages": stored}


@scenario
async def sdk_replaces_and_removes(thread):
    first, reply = (await client.runs.wait(thread, "chat", input={"messages": [("user", "one")]}))["messages"]
    changes = [HumanMessage("uno", id=first["id"]), RemoveMessage(reply["id"]), AIMessage("aside"), "two"]
    return {"first": first["id"], "messages": read(await client.runs.wait(thread, "chat", input={"messages": changes}))}


@scenario
async def sdk_approves(thread):
    paused = await client.runs.wait(thread, "chat", input=say("pay Bob"))
    done = await client.runs.wait(thread, "chat", command={"resume": True})
    return {"asked": [it["value"] for it in paused["__interrupt__"]], "messages": read(done)}


@scenario
async def sdk_edits_and_regenerates_in_a_copy(thread):
    await client.runs.wait(thread, "chat", input=say("one"))
    copy = (await client.threads.copy(thread))["thread_id"]
    _, asked, start = await client.threads.get_history(copy)
    again = await client.runs.wait(copy, "chat", checkpoint=asked["checkpoint"])
    edited = await client.runs.wait(copy, "chat", input=say("un"), checkpoint_id=start["checkpoint"]["checkpoint_id"])
    original = (await client.threads.get(thread))["values"]
    return {"original": read(original), "again": read(again), "messages": read(edited)}


@scenario
async def sdk_rejoins_with_a_message_queued(thread):
    run, key = await hold(thread)
    queued = await client.runs.create(thread, "chat", input=say("second"))
    words = []
    async for part in client.runs.join_stream(thread, run, last_event_id="-1"):
        if part.event == "messages":
            words.append(part.data[0]["content"])
            if words[-1] == " hold":
                await client.runs.wait(None, "chat", input=say(f"release {key}"))
    return {"words": words, "messages": read(await client.runs.join(thread, queued["run_id"]))}


@scenario
async def sdk_cancels_with_a_rollback(thread):
    await client.runs.wait(thread, "chat", input=say("one"))
    run, _ = await hold(thread)
    await client.runs.cancel(thread, run, wait=True, action="rollback")
    return {"messages": read(await client.runs.wait(thread, "chat", input=say("two")))}


@scenario
async def sdk_speaks_the_thread_protocol(thread):
    async with client.threads.stream(thread, assistant_id="chat") as stream:
        await stream.run.start(input={"messages": "hi"})
        replies = [await reply.text for reply in [reply async for reply in stream.messages]]
        messages = convert_to_messages((await stream.output)["messages"])
    return {"replies": replies, "messages": [{"id": it.id, "content": it.text} for it in messages]}


@scenario
async def remote_invokes_without_a_thread(_):
    return {"messages": read(await asyncio.to_thread(remote().invoke, say("weather Oslo")))}


@scenario
async def remote_streams(thread):
    parts = remote("team").astream(say("hi"), on(thread), stream_mode=["messages", "updates", "custom"], subgraphs=True)
    views = {"messages": lambda data: [data[0]["id"], data[0]["content"]], "updates": list, "custom": dict}
    streamed = [[namespace, mode, views[mode](data)] async for namespace, mode, data in parts]
    return {"streamed": streamed, "messages": read((await remote("team").aget_state(on(thread))).values)}


@scenario
async def remote_approves(thread):
    paused = await remote().ainvoke(say("pay Bob"), on(thread))
    state = await remote().aget_state(on(thread))
    done = await remote().ainvoke(Command(resume=True), on(thread))
    asked = [[it["value"] for it in paused["__interrupt__"]], [it.value for it in state.tasks[0].interrupts]]
    return {"asked": asked, "next": state.next, "messages": read(done)}


@scenario
async def remote_edits_its_history(thread):
    await remote().ainvoke(say("one"), on(thread))
    history = [state async for state in remote().aget_state_history(on(thread))]
    edit = {"messages": [HumanMessage("uno", id=history[1].values["messages"][0]["id"])]}
    fork = await remote().aupdate_state(history[1].config, edit)
    steps = [[state.next, state.metadata["step"]] for state in history]
    return {"steps": steps, "messages": read(await remote().ainvoke(None, fork))}


@scenario
async def remote_takes_settings_and_draws(thread):
    done = await remote("settings").ainvoke(say("hi"), {"tags": ["a"], **on(thread)}, context={"tone": "warm"})
    drawing = await remote("team").aget_graph(xray=True)
    edges = sorted([edge.source, edge.target, edge.conditional] for edge in drawing.edges)
    return {"nodes": sorted(drawing.nodes), "edges": edges, "messages": read(done)}


@scenario
async def node_streams(thread):
    graph = around("chat")
    parts = graph.astream(say("weather Oslo"), on(thread), stream_mode="messages", subgraphs=True)
    streamed = [message async for _, (message, _) in parts]
    streamed = [[it["id"], it["content"]] if isinstance(it, dict) else [it.id, it.content] for it in streamed]
    return {"streamed": streamed, "messages": read((await graph.aget_state(on(thread))).values)}


@scenario
async def node_takes_two_turns(thread):
    graph = around("chat")
    await graph.ainvoke(say("one"), on(thread))
    return {"messages": read(await graph.ainvoke(say("two"), on(thread)))}


@scenario
async def node_passes_a_question_up(thread):
    graph = around("chat")
    paused = await graph.ainvoke(say("pay Bob"), on(thread))
    done = await remote().ainvoke(Command(resume=True), on(thread))
    return {"asked": [it.value for it in paused["__interrupt__"]], "messages": read(done)}


async def attempt(scenario):
    try:
        return await asyncio.wait_for(scenario((await client.threads.create())["thread_id"]), 90)
    except Exception:
        return {"failure": traceback.format_exc()}


async def main():
    results = await asyncio.gather(*map(attempt, SCENARIOS))
    json.dump({scenario.__name__: result for scenario, result in zip(SCENARIOS, results)}, sys.stdout)


asyncio.run(main())
