// What the user can do to a thread. `seen` is what `onScreen` gave when the user decided to do it.
import { shorten } from "../format.js";
import { go, place } from "./address.js";
import { call, path } from "./api.js";
import { nodePaths } from "./breakpoints.js";
import { refreshList } from "./listing.js";
import { changed, model } from "./model.js";
import { restart } from "./sync.js";

const LONGEST_TITLE = 120;
const TRIES = 3;
const RETRY_MS = 200;

const stale = () =>
  Object.assign(new Error("Nothing was done, because the thread had changed. Look at it again first."), {
    isStale: true,
  });

/** Makes one change at a time, and ends only when the model shows its result or why it was refused. */
async function act(change) {
  if (model.isActing) throw new Error("The last request has not been answered yet.");
  changed({ isActing: true, notice: null });
  try {
    await change();
  } finally {
    await restart();
    refreshList();
    changed({ isActing: false });
  }
}

async function post(seen, route, request, tries = TRIES) {
  const { threadId, guard } = seen;
  if (guard && model.thread?.heldBack) throw stale();
  try {
    await call("POST", path`threads/${threadId}/${route}`, { ...guard, ...request });
  } catch (error) {
    if (error.status !== 409) throw error;
    const isBusy = error.message.includes("is busy");
    if (!isBusy || tries === 1) throw isBusy || error.message.includes("has changed") ? stale() : error;
    // A run frees its thread a moment after it has ended. The guard makes it safe to ask again.
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    return post(seen, route, request, tries - 1);
  }
  if (threadId === model.thread?.id) go({ checkpoint: null });
}

function run(seen, request, { step = false } = {}) {
  const { breakpoints, graph, unfolded } = model;
  return post(seen, "runs", {
    assistant_id: seen.assistantId,
    multitask_strategy: "reject",
    strict_resume: true,
    stream_mode: "nodes",
    interrupt_before: breakpoints,
    // A step goes into the subgraphs that are open, and over the others.
    interrupt_after: step ? nodePaths(graph.topology, (node) => unfolded.includes(node)) : [],
    // Other tabs, and this one after a reload, learn from this how the run was started.
    metadata: { studio: { step, breakpoints } },
    ...request,
  });
}

export const startThread = (input, title, options) =>
  act(async () => {
    const metadata = { graph_id: model.graph.id, title: title ? shorten(title, LONGEST_TITLE) : undefined };
    const assistantId = place().assistant ?? model.graph.id;
    const { thread_id: threadId } = await call("POST", "threads", { metadata });
    try {
      await run({ threadId, assistantId }, { input }, options);
    } catch (error) {
      // Only a refusal proves that nothing has started.
      if (error.status < 500) await call("DELETE", path`threads/${threadId}`);
      throw error;
    }
    go({ thread: threadId, checkpoint: null });
  });

export const sendInput = (seen, input, options) => act(() => run(seen, { input }, options));
export const proceed = (seen, options) => act(() => run(seen, {}, options));
export const answer = (seen, id, value, options) =>
  act(() => run(seen, { command: { resume: { [id]: value } } }, options));

export const stop = ({ thread_id, run_id }) =>
  act(() => call("POST", path`threads/${thread_id}/runs/${run_id}/cancel`));

/** Replaces fields. At an older checkpoint, that starts a branch. */
export function edit(seen, fields, { reroute } = {}) {
  const values = Object.entries(fields).map(([name, value]) => [name, { __overwrite__: value }]);
  return act(() => post(seen, "state", { values: Object.fromEntries(values), reroute }));
}

export const deleteThread = ({ threadId }) =>
  act(async () => {
    await call("DELETE", path`threads/${threadId}`);
    go({ thread: null, checkpoint: null }, { replace: true });
  });

export const transcript = async ({ threadId }) =>
  (await call("GET", path`threads/${threadId}/transcript`)).transcript;
