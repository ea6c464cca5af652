"""The workloads on Python's LangGraph, with the command line and output of the Rust engines.

Graphs run through the synchronous API, which is the faster one, except for `many`. `durable` asks
for a commit before each next step; `durable-delta` is the same with a `DeltaChannel`.
"""

import asyncio
import json
import logging
import operator
import re
import sys
import time
from pathlib import Path
from typing import Annotated, TypedDict

from langgraph.channels.delta import DeltaChannel
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

CONFIG = {"recursion_limit": 1_000_000}
NAPS = 3


def extend(chat, writes):
    return chat + [message for write in writes for message in write]


class Counter(TypedDict):
    count: int


class Chat(TypedDict):
    chat: Annotated[list, operator.add]


class DeltaChat(TypedDict):
    chat: Annotated[list, DeltaChannel(extend)]


class Fan(TypedDict):
    doubled: Annotated[list, operator.add]


def memory(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024


def timed(work):
    resident, start = memory("VmRSS"), time.perf_counter_ns()
    output = work()
    elapsed = time.perf_counter_ns() - start
    peak = memory("VmHWM")
    print(json.dumps({"samples_ns": [elapsed], "peak_bytes": peak, "added_bytes": peak - resident}))
    return output


def message(index):
    return f"{index:08}".ljust(1024, "x")


def cycle(schema, nodes, more):
    """Runs the nodes in turn, again and again while there is more to do."""
    names = [f"node{index}" for index in range(len(nodes))]
    graph = StateGraph(schema).add_sequence(list(zip(names, nodes))).add_edge(START, names[0])
    return graph.add_conditional_edges(names[-1], lambda state: names[0] if more(state) else END)


def talk(schema, size):
    def speak(state):
        return {"chat": [message(len(state["chat"]))]}

    return cycle(schema, [speak], lambda state: len(state["chat"]) < size)


def loop(size):
    def tick(state):
        return {"count": state["count"] + 1}

    graph = cycle(Counter, [tick, tick], lambda state: state["count"] < size).compile()
    return timed(lambda: graph.invoke({"count": 0}, CONFIG))["count"] == size


def chat(size):
    graph = talk(Chat, size).compile()
    state = timed(lambda: graph.invoke({"chat": []}, CONFIG))
    return state["chat"] == list(map(message, range(size)))


def fanout(size):
    graph = StateGraph(Fan).add_node("double", lambda item: {"doubled": [item * 2]})
    graph.add_conditional_edges(START, lambda _: [Send("double", item) for item in range(size)])
    graph = graph.compile()
    state = timed(lambda: graph.invoke({"doubled": []}, CONFIG))
    return sorted(state["doubled"]) == [item * 2 for item in range(size)]


def many(size):
    async def nap(state):
        await asyncio.sleep(0.05)
        return {"count": state["count"] + 1}

    # A synchronous route would be sent to a thread pool.
    async def route(state):
        return "nap" if state["count"] < NAPS else END

    graph = StateGraph(Counter).add_node(nap).add_edge(START, "nap")
    graph = graph.add_conditional_edges("nap", route).compile()

    async def runs():
        return await asyncio.gather(*(graph.ainvoke({"count": 0}) for _ in range(size)))

    return timed(lambda: asyncio.run(runs())) == [{"count": NAPS}] * size


def durable(schema, size, folder):
    config = {**CONFIG, "configurable": {"thread_id": "thread"}}
    with SqliteSaver.from_conn_string(f"{folder}/chat.db") as store:
        store.setup()
        store.conn.execute("PRAGMA synchronous = FULL")
        graph = talk(schema, size).compile(checkpointer=store)
        timed(lambda: graph.invoke({"chat": []}, config, durability="sync"))
        return graph.get_state(config).values["chat"] == list(map(message, range(size)))


def main(workload, size, _milliseconds, folder):
    if workload.endswith("-traced"):
        logging.basicConfig(level=logging.INFO)
    run = {
        "loop": loop,
        "chat": chat,
        "fanout": fanout,
        "many": many,
        "durable": lambda size: durable(Chat, size, folder),
        "durable-delta": lambda size: durable(DeltaChat, size, folder),
    }[workload.removesuffix("-traced")]
    if not run(int(size)):
        sys.exit(f"`{workload}` gave a wrong result")


if __name__ == "__main__":
    main(*sys.argv[1:])
