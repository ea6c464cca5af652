// The top bar: the choice of graph, the thread's status, the run controls and their keys.
import { attempt, openGraph, proceed, stop } from "./actions.js";
import { confirmDelete, newInput, newThread, showKeys } from "./dialogs.js";
import { byId, draw, h, icon } from "./dom.js";
import { canContinue, isBusy, levels, model, onChange, questions } from "./model.js";

const focusIn = (id, selector) => () =>
  (byId(id).querySelector("[aria-current=true]") ?? byId(id).querySelector(selector))?.focus();
const idleThread = () => model.threadId !== null && !isBusy();

const COMMANDS = {
  n: { name: "New thread", run: newThread },
  c: { name: "Continue", run: () => proceed(), enabled: canContinue },
  s: { name: "Step", run: () => proceed({ step: true }), enabled: canContinue },
  x: { name: "Stop", run: stop, enabled: () => model.following !== null },
  i: { name: "New input", run: newInput, enabled: idleThread },
  t: { name: "Go to the threads", run: focusIn("threads", ".row") },
  g: { name: "Go to the graph", run: focusIn("graph", ".node") },
  h: { name: "Go to the history", run: focusIn("history", ".row") },
  e: { name: "Go to the state", run: focusIn("fields", "button") },
  a: { name: "Go to the open question", run: focusIn("questions", "button, textarea") },
  "?": { name: "Show these keys", run: () => showKeys(KEYS) },
};

const KEYS = [
  ...Object.entries(COMMANDS).map(([key, { name }]) => [key, name]),
  ["↑ ↓", "Move in a list"],
  ["Enter", "Open a row, or set a node's breakpoint"],
  ["Ctrl+Enter", "Submit a form"],
];

function control(key, symbol, style) {
  const { name, run, enabled } = COMMANDS[key];
  const attributes = {
    class: style,
    "data-key": key,
    "aria-keyshortcuts": key,
    disabled: !enabled(),
    onclick: attempt(run),
  };
  return h("button", attributes, symbol && icon(symbol), name, h("kbd", { "aria-hidden": "true" }, key));
}

const controls = () => [
  control("i", null, "quiet"),
  control("s", "step"),
  isBusy() ? control("x", "stop", "danger wide") : control("c", "play", "primary wide"),
  h(
    "button",
    {
      class: "quiet",
      "aria-label": "Delete thread",
      title: "Delete thread",
      disabled: !idleThread(),
      onclick: confirmDelete,
    },
    icon("trash"),
  ),
  h(
    "button",
    { class: "quiet", "aria-label": "Keys", title: "Keys", "data-key": "?", onclick: COMMANDS["?"].run },
    "?",
  ),
];

/** The status as a style and a sentence. */
function status() {
  const phase = model.head?.metadata.phase;
  if (isBusy()) return ["running", "Running"];
  if (!phase) return null;
  if (questions().length > 0) return ["paused", "Waiting for an answer"];
  const innermost = levels(model.head).findLast(({ state }) => state.next.length > 0);
  const next = innermost?.state.next.map((node) => innermost.prefix + node).join(", ");
  if (phase === "paused") return ["paused", `Paused before ${next}`];
  if (phase === "stopped") return ["paused", `Stopped before ${next}`];
  return { failed: ["failed", "Failed"], closed: ["idle", "Closed"] }[phase] ?? ["done", "Finished"];
}

const graphs = byId("graphs");
graphs.addEventListener(
  "change",
  attempt(() => openGraph(graphs.value)),
);
byId("new-thread").addEventListener("click", newThread);

addEventListener("keydown", (event) => {
  const command = COMMANDS[event.key];
  const isTyping = event.target.closest("input, textarea, select, dialog");
  if (!command || isTyping || event.ctrlKey || event.metaKey || event.altKey || command.enabled?.() === false)
    return;
  event.preventDefault();
  attempt(command.run)();
});

onChange(() => {
  const { assistants, graphId } = model;
  draw(graphs, [assistants, graphId], () =>
    assistants.map(({ graph_id }) =>
      h("option", { value: graph_id, selected: graph_id === graphId }, graph_id),
    ),
  );
  const pill = status();
  draw(
    byId("status"),
    pill,
    () => pill && h("span", { class: ["pill", pill[0]] }, h("span", { class: ["dot", pill[0]] }), pill[1]),
  );
  draw(byId("controls"), [isBusy(), canContinue(), model.following, model.threadId], controls);
});
