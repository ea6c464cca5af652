// A page that renders one of the two hooks, and hands it to the tests as `window.stream`.
import { useStream as useClassic } from "@langchain/langgraph-sdk/react";
import { useMessages, useStream as useNewer } from "@langchain/react";
import { useState } from "react";
import { createRoot } from "react-dom/client";

const query = new URLSearchParams(location.search);
const HOOKS = {
  classic: (options) => useClassic({ ...options, reconnectOnMount: true, fetchStateHistory: { limit: 100 } }),
  newer: useNewer,
};

function Subgraph({ stream, subgraph }) {
  window.inside = useMessages(stream, subgraph).map((message) => message.text);
}

function Probe() {
  const [threadId, setThreadId] = useState(sessionStorage[query.get("chat")] ?? null);
  const stream = HOOKS[query.get("hook")]({
    apiUrl: query.get("api"),
    assistantId: query.get("graph"),
    apiKey: "any",
    threadId,
    onThreadId: (id) => setThreadId((sessionStorage[query.get("chat")] = id)),
  });
  const text = ({ content }) => (typeof content === "string" ? content : content.map((it) => it.text ?? "").join(""));
  window.stream = stream;
  window.messages = stream.messages.map((message) => ({
    id: message.id,
    type: message.type,
    content: text(message),
    calls: (message.tool_calls ?? []).map(({ id, name, args }) => ({ id, name, args })),
  }));
  const { interrupt, isLoading, error } = stream;
  window.shown = {
    messages: window.messages,
    question: interrupt?.value ?? null,
    isLoading,
    hasFailed: Boolean(error),
  };
  const [subgraph] = stream.subgraphs?.values() ?? [];
  return subgraph && <Subgraph stream={stream} subgraph={subgraph} />;
}

createRoot(document.body.appendChild(document.createElement("main"))).render(<Probe />);
