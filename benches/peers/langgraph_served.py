"""The graph of `serve`, for `langgraph dev`."""

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk
from langgraph.graph import START, MessagesState, StateGraph


class Talker(BaseChatModel):
    _llm_type = "talker"

    def _generate(self, *_, **__):
        raise NotImplementedError("it only streams")

    async def _astream(self, *_, **__):
        for _ in range(20):
            yield ChatGenerationChunk(message=AIMessageChunk("word "))


talker = Talker()


async def model(state):
    return {"messages": [await talker.ainvoke(state["messages"], stream=True)]}


chat = StateGraph(MessagesState).add_node(model).add_edge(START, "model").compile()
