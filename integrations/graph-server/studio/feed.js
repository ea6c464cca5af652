// Folds a run's events into the entries of the activity panel.
import { changed, model } from "./model.js";

const MAX_ENTRIES = 300;
const MAX_EVENTS_OF_A_TASK = 50;

let revision = 0;

function add(entry) {
  model.activity.push(entry);
  if (model.activity.length > MAX_ENTRIES) model.activity.shift();
  return entry;
}

/** Returns the entries that the event has changed. */
function apply(runId, event, data) {
  const [mode, ...namespace] = event.split("|");
  const prefix = namespace.map((segment) => `${segment.split(":")[0]}:`).join("");
  const running = model.activity.filter((entry) => entry.runId === runId && entry.status === "running");
  const task = (id, name) =>
    running.find((entry) => entry.id === id) ??
    add({ runId, id, node: prefix + name, status: "running", text: "", failures: [] });

  switch (mode) {
    case "nodes": {
      const entry = task(data.id, data.name);
      if (data.error && !entry.failures.includes(data.error)) entry.failures.push(data.error);
      // A retry starts its text again.
      if (data.status === "retrying") return [Object.assign(entry, { text: "", attempt: data.attempt })];
      return [Object.assign(entry, { status: data.status, ms: data.duration_ms })];
    }
    case "updates": {
      const [[name, written]] = Object.entries(data);
      const awaitsUpdate = (entry) => entry.runId === runId && entry.status === "done" && !entry.fields;
      const entry = model.activity.find((each) => each.node === prefix + name && awaitsUpdate(each));
      return entry ? [Object.assign(entry, { fields: Object.keys(written ?? {}) })] : [];
    }
    case "messages": {
      const [chunk, about] = data;
      const entry = task(about.task_id, about.langgraph_node);
      if (entry.text && entry.messageId !== chunk.id) entry.text += "\n\n";
      return [Object.assign(entry, { text: entry.text + chunk.content, messageId: chunk.id })];
    }
    case "custom": {
      if (data?.type === "replied") return [];
      const last = model.activity.at(-1);
      const hasRoom = last?.runId === runId && last.events?.length < MAX_EVENTS_OF_A_TASK;
      const entry = hasRoom ? last : add({ runId, status: "note", events: [] });
      entry.events.push(data);
      return [entry];
    }
    case "error": {
      const isTold = model.activity.some(
        (entry) => entry.runId === runId && entry.failures?.includes(data.message),
      );
      return isTold ? [] : [add({ runId, status: "failed", failures: [data.message] })];
    }
    case "gap":
      return [add({ runId, status: "note", text: "Some events of this run are no longer kept." })];
    case "end":
      return running.map((entry) => Object.assign(entry, { status: "stopped" }));
    default:
      return [];
  }
}

export function record(runId, event, data) {
  for (const entry of apply(runId, event, data)) entry.revision = ++revision;
  changed();
}
