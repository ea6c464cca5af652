// Folds a run's events into its tasks and the messages that they stream.
import { addChunk, addUsage, readMessage } from "./messages.js";

const MOST_TASKS = 300;
const MOST_EVENTS = 50;

export const newFeed = () => ({
  lastId: "0",
  /** The latest tasks by their ids, and how many came before those. */
  tasks: new Map(),
  dropped: 0,
  /** The custom events that cannot be traced to one task. */
  events: [],
  usage: null,
  /** Events carry no time of day, so this adds up the durations that they report. */
  clock: 0,
  /** How many updates the run has stored, and how many of those the state on show is sure to hold. */
  commits: 0,
  commitsShown: 0,
  hasGap: false,
});

const tasksOf = (feed) => [...feed.tasks.values()];
export const runningTasks = (feed) => tasksOf(feed).filter(({ status }) => status === "running");

/** The messages that have been streamed, and that the state on show may lack. */
export const unstoredMessages = (feed) =>
  tasksOf(feed)
    .filter(({ commit }) => commit >= feed.commitsShown)
    .flatMap(({ messages }) => [...messages.values()]);

function begin(feed, id, name, namespace) {
  const task = {
    id,
    namespace: namespace.join("|"),
    node: [...namespace.map((segment) => segment.split(/[:[]/)[0]), name].join(":"),
    status: "running",
    start: feed.clock,
    seen: performance.now(),
    commit: feed.commits,
    messages: new Map(),
    failures: [],
    events: [],
  };
  // A task that begins again, as after a crash, starts afresh.
  feed.tasks.delete(id);
  feed.tasks.set(id, task);
  if (feed.tasks.size > MOST_TASKS) {
    feed.tasks.delete(feed.tasks.keys().next().value);
    feed.dropped += 1;
  }
  return task;
}

function onStatus(feed, namespace, { id, name, status, attempt, duration_ms, error, label }) {
  const task = (status !== "running" && feed.tasks.get(id)) || begin(feed, id, name, namespace);
  Object.assign(task, { attempt, ms: duration_ms, status: status === "retrying" ? "running" : status });
  task.label ??= label;
  feed.clock = Math.max(feed.clock, task.start + duration_ms);
  if (!error) return;
  task.failures.push(error);
  task.messages.clear();
}

function onMessage(feed, namespace, [message, { task_id, langgraph_node }]) {
  if (message.type === "remove") return tasksOf(feed).forEach((task) => task.messages.delete(message.id));
  const task = feed.tasks.get(task_id) ?? begin(feed, task_id, langgraph_node, namespace);
  const piece = readMessage(message);
  if (message.type !== "AIMessageChunk") return task.messages.set(piece.id, piece);
  task.messages.set(piece.id, addChunk(task.messages.get(piece.id), piece, message.tool_call_chunks));
  feed.speaker = task;
  count(feed, task, piece.usage);
}

function count(feed, task, usage) {
  for (const spender of [feed, task]) if (spender) spender.usage = addUsage(spender.usage, usage);
}

/** A custom event does not name its task, which is known only if no other is running beside it. */
function onCustom(feed, namespace, event) {
  const running = runningTasks(feed).filter((task) => task.namespace === namespace.join("|"));
  const task = running.length === 1 ? running[0] : null;
  if (event?.type === "replied") return count(feed, task, event.usage);
  if (event?.type === "restart") {
    const { messages } = task ?? feed.speaker ?? {};
    return messages?.delete([...messages.keys()].at(-1));
  }
  const { events } = task ?? feed;
  if (events.push(event) > MOST_EVENTS) events.shift();
}

function onUpdate(feed, namespace, written) {
  if (namespace.length > 0) return;
  feed.commits += 1;
  // A crash may lose the event of a task's end, but not what it wrote.
  for (const task of runningTasks(feed)) if (Object.hasOwn(written, task.node)) task.status = "done";
}

const HANDLERS = { nodes: onStatus, messages: onMessage, custom: onCustom, updates: onUpdate };

export function record(feed, event, data) {
  const [mode, ...namespace] = event.split("|");
  if (mode === "gap") feed.hasGap = true;
  HANDLERS[mode]?.(feed, namespace, data);
}
