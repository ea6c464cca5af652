"""The conversations on Python's LangGraph, with the command line and output of the Rust engines.

Each step is committed to SQLite before the next. A checkpoint holds the whole list, so a history that is
written in one update makes the next turn no cheaper than one that is written turn by turn.
"""

import json
import os
import shutil
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph

CHAT = {"configurable": {"thread_id": "chat"}}


def message(index):
    kind, mark, length = (AIMessage, "A", 400) if index % 2 else (HumanMessage, "Q", 280)
    return kind(f"{mark}{index:08}".ljust(length, "x"), id=f"{index:036x}")


def speak(state):
    return {"messages": [message(len(state["messages"]))]}


def graph_of(node):
    return StateGraph(MessagesState).add_node("speak", node).add_edge(START, "speak")


@contextmanager
def opened(path):
    with SqliteSaver.from_conn_string(str(path)) as store:
        store.setup()
        store.conn.execute("PRAGMA synchronous = FULL")
        yield store


def timed(work, clock=time.perf_counter_ns):
    start = clock()
    work()
    return clock() - start


def history(size, path):
    with opened(path) as store:
        graph = graph_of(speak).compile(checkpointer=store)
        return [timed(lambda: graph.invoke({"messages": list(map(message, range(2 * size - 1)))}, CHAT))]


def turns(size, path, node, untimed, count):
    shutil.copy(os.environ["BENCH_HISTORY"], path)
    with opened(path) as store:
        graph = graph_of(node).compile(checkpointer=store)
        questions = [{"messages": [message(2 * (size + number))]} for number in range(untimed + count)]
        samples = [timed(lambda: graph.invoke(question, CHAT, durability="sync")) for question in questions]
        texts = [said.content for said in graph.get_state(CHAT).values["messages"]]
        assert texts == [message(index).content for index in range(2 * (size + len(questions)))]
        return samples[untimed:]


def agent(size, path):
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    def weather(city: str) -> str:
        """Tells the weather in a city."""
        return f"Snow in {city}."

    def turn(number):
        question, config = {"messages": ["What do I wear in Oslo?"]}, {"configurable": {"thread_id": number}}
        events = graph.stream(question, config, stream_mode="messages", durability="sync")
        assert "".join(said.content for said, _ in events) == "Snow in Oslo." * 5 + "word " * size

    with opened(path) as store:
        model = ChatOpenAI(model="mock", base_url=os.environ["BENCH_MODEL_URL"], api_key="key")
        graph = create_agent(model, [weather], checkpointer=store)
        return [timed(lambda: turn(str(number)), time.process_time_ns) for number in range(6)][1:]


def main(workload, size, _milliseconds, folder):
    size, path = int(size), Path(folder, "databases/0.db")
    path.parent.mkdir()
    samples = {
        "history": lambda: history(size, path),
        "turn": lambda: turns(size, path, speak, 1, 3),
        "turn-cold": lambda: turns(size, path, speak, 0, 1),
        "team-turn-subgraph": lambda: turns(size, path, graph_of(speak).compile(), 1, 3),
        "agent": lambda: agent(size, path),
    }[workload]()
    print(json.dumps({"samples_ns": samples}))


if __name__ == "__main__":
    main(*sys.argv[1:])
