"""The graphs of tests/server/chat_graphs.rs, for `langgraph dev`. Change the two files together."""

import asyncio
import json
from dataclasses import dataclass

from langchain_core.language_models import BaseChatModel
from langchain_core.language_models.chat_models import agenerate_from_stream
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from langgraph.config import get_stream_writer
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.runtime import Runtime
from langgraph.types import interrupt


RELEASED = set()


class Parrot(BaseChatModel):
    """Calls the tool that a message names, and otherwise repeats it word by word.

    Its reply to "hold KEY" stops before its last word, until any thread says "release KEY". Its reply to
    "compare" is that of tests/server/chat_provider.rs.
    """

    _llm_type = "parrot"

    def _generate(self, *_, **__):
        raise NotImplementedError("this model only runs asynchronously")

    async def _agenerate(self, messages, *_, **__):
        return await agenerate_from_stream(self._astream(messages))

    async def _astream(self, messages, *_, **__):
        last = messages[-1]
        first, _, rest = last.text.partition(" ")
        if last.type == "human" and first == "fail":
            raise ValueError("the model is down")
        if last.type == "human" and first in ("weather", "pay"):
            arguments = json.dumps({"what": rest}, separators=(",", ":"))
            call = {"id": f"call_{len(messages)}", "name": first, "args": arguments, "index": 0}
            yield ChatGenerationChunk(message=AIMessageChunk("", tool_call_chunks=[call]))
            return
        if last.type == "human" and first == "compare":
            yield ChatGenerationChunk(message=AIMessageChunk("Checking"))
            for index, place in enumerate(["Oslo", "Rome"]):
                for piece in ({"id": place, "name": "weather", "args": '{"what":'}, {"args": f'"{place}"}}'}):
                    yield ChatGenerationChunk(message=AIMessageChunk("", tool_call_chunks=[{**piece, "index": index}]))
            return
        if first == "release":
            RELEASED.add(rest)
        for number, word in enumerate(f"Heard {last.text}".split(" ")):
            while (first, number) == ("hold", 2) and rest not in RELEASED:
                await asyncio.sleep(0.05)
            yield ChatGenerationChunk(message=AIMessageChunk(" " * (number > 0) + word))


@tool
async def weather(what: str) -> str:
    """Tells the weather in a place."""
    return f"sun in {what}"


@tool
async def pay(what: str) -> str:
    """Pays, if a person agrees."""
    return f"paid {what}" if interrupt({"pay": what}) else "not paid"


async def model(state: MessagesState):
    reply = await Parrot().ainvoke(state["messages"])
    return {"messages": [reply.model_copy(update={"name": "parrot"})]}


chat = (
    StateGraph(MessagesState)
    .add_node(model)
    .add_node("tools", ToolNode([weather, pay]))
    .add_edge(START, "model")
    .add_conditional_edges("model", tools_condition)
    .add_edge("tools", "model")
    .compile()
)


async def sign(_: MessagesState):
    get_stream_writer()({"signing": True})
    return {"messages": [AIMessage("Signed")]}


team = (
    StateGraph(MessagesState)
    .add_node("helper", chat)
    .add_node(sign)
    .add_edge(START, "helper")
    .add_edge("helper", "sign")
    .add_edge("sign", END)
    .compile()
)


@dataclass
class Settings:
    tone: str = "plain"
    language: str = "en"


async def report(_: MessagesState, config: RunnableConfig, runtime: Runtime[Settings]):
    settings = runtime.context or Settings()
    tags = ",".join(config.get("tags", []))
    text = f"{settings.tone} {settings.language} [{tags}]"
    return {"messages": [AIMessage(text)]}


settings = StateGraph(MessagesState, context_schema=Settings).add_node(report).add_edge(START, "report").compile()
