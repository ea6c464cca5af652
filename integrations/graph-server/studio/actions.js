// Everything that the user can do, as calls to the server and changes to the model.
import { call, events, path } from "./api.js";
import { record } from "./feed.js";
import { changed, checkpointId, model, noThread, parentId } from "./model.js";

const OUTLINE = ["checkpoint", "parent_checkpoint", "metadata", "created_at", "next"];
const MODES =
  "stream_mode=nodes&stream_mode=updates&stream_mode=custom&stream_mode=messages-tuple&stream_subgraphs=true";

const threadUrl = () => path`threads/${model.threadId}`;
const breakpointsKey = () => `breakpoints/${model.graphId}`;

/** Aborted when the user leaves the thread, so that late answers about it are dropped. */
let visit = new AbortController();
let lastRefresh = 0;

export const report = (error) => changed({ notice: error });

/** Wraps an action for an event handler, which has nobody to throw to. */
export const attempt = (action) => () => Promise.resolve().then(action).catch(report);

export async function load() {
  const assistants = await call("POST", "assistants/search", { limit: 1000 });
  const wanted = new URLSearchParams(location.hash.slice(1));
  const known = assistants.find(({ graph_id }) => graph_id === wanted.get("graph"));
  changed({ assistants, notice: null });
  if (assistants.length > 0)
    await openGraph((known ?? assistants[0]).graph_id, known && wanted.get("thread"));
}

export async function openGraph(graphId, threadId) {
  const [topology, schemas] = await Promise.all([
    call("GET", path`assistants/${graphId}/graph`),
    call("GET", path`assistants/${graphId}/schemas`),
  ]);
  changed({ graphId, topology, schema: schemas.state_schema, threads: [], unfolded: [] });
  // The graph may have lost nodes since the breakpoints were set.
  const saved = JSON.parse(localStorage.getItem(breakpointsKey()) ?? "[]");
  changed({ breakpoints: saved.filter((node) => nodePaths(topology).includes(node)) });
  await Promise.all([openThread(threadId ?? null), listThreads()]);
}

const nodePaths = (graph, enters = () => true, prefix = "") =>
  (graph?.nodes ?? [])
    .filter(({ id }) => id !== "__start__" && id !== "__end__")
    .flatMap(({ id, metadata }) => {
      const path = prefix + id;
      return [path, ...(enters(path) ? nodePaths(metadata.graph, enters, `${path}:`) : [])];
    });

export async function listThreads(limit = model.threadLimit) {
  const { graphId } = model;
  const select = ["thread_id", "updated_at", "metadata", "status"];
  const threads = await call("POST", "threads/search", { metadata: { graph_id: graphId }, limit, select });
  if (graphId === model.graphId) changed({ threads, threadLimit: limit });
}

export async function openThread(threadId) {
  visit.abort();
  visit = new AbortController();
  changed({ ...noThread(), threadId });
  const place = new URLSearchParams({ graph: model.graphId, ...(threadId && { thread: threadId }) });
  history.replaceState(null, "", `#${place}`);
  await refresh();
}

/** Reads the thread again, and follows its run if it has one, whoever started it. */
export async function refresh() {
  const { signal } = visit;
  try {
    if (model.threadId) await read(signal);
  } catch (error) {
    if (signal.aborted) return;
    // Another client may have deleted it.
    if (error.status === 404) await openThread(null);
    throw error;
  }
}

async function read(signal) {
  const [url, turn] = [threadUrl(), ++lastRefresh];
  const stateAt = (id) => (id ? call("GET", url + path`/state/${id}`) : null);
  const [head, history, runs, opened] = await Promise.all([
    call("GET", `${url}/state?subgraphs=true`),
    call("POST", `${url}/history`, { limit: model.historyLimit, select: OUTLINE }),
    call("GET", `${url}/runs?limit=100`),
    stateAt(model.opened),
  ]);
  const shown = opened ?? head;
  const hasParent = history.some((state) => checkpointId(state) === parentId(shown));
  const before = hasParent ? await stateAt(parentId(shown)) : null;
  if (signal.aborted || turn !== lastRefresh) return;
  changed({ head, history, runs, shown, before: before?.values ?? null });
  if (runs[0]?.status === "running" && !model.following) follow(runs[0].run_id).catch(report);
}

async function follow(runId) {
  const { signal } = visit;
  changed({ following: runId, activity: model.activity.filter((entry) => entry.runId !== runId) });
  let [isStale, isReading] = [false, false];
  const timer = setInterval(async () => {
    if (!isStale || isReading) return;
    [isStale, isReading] = [false, true];
    await refresh().catch(report);
    isReading = false;
  }, 250);
  try {
    for await (const { event, data } of events(threadUrl() + path`/runs/${runId}/stream?` + MODES, signal)) {
      record(runId, event, data);
      if (event.startsWith("updates") || event === "gap") isStale = true;
    }
    clearInterval(timer);
    await Promise.all([refresh(), listThreads()]);
  } catch (error) {
    // The next poll finds the run again if it is still going.
    if (error.status) throw error;
  } finally {
    clearInterval(timer);
    if (!signal.aborted) {
      record(runId, "end");
      changed({ following: null });
    }
  }
}

/** Notices what other clients have done. */
export async function poll() {
  if (!model.graphId) return;
  await listThreads();
  if (!model.following) await refresh();
  if (model.notice?.offline) changed({ notice: null });
}

async function run(request, { step } = {}) {
  const { signal } = visit;
  const { run_id } = await call("POST", `${threadUrl()}/runs`, {
    assistant_id: model.graphId,
    stream_mode: "nodes",
    interrupt_before: model.breakpoints,
    // A step goes into the subgraphs that are open, and over the others.
    interrupt_after: step ? nodePaths(model.topology, (path) => model.unfolded.includes(path)) : [],
    ...request,
  });
  if (signal.aborted) return;
  changed({ opened: null, notice: null });
  if (model.following !== run_id) follow(run_id).catch(report);
}

export async function startThread(input, options) {
  const title = Object.values(input).find((value) => typeof value === "string");
  const metadata = { graph_id: model.graphId, title: title && [...title].slice(0, 120).join("") };
  const { thread_id } = await call("POST", "threads", { metadata });
  await openThread(thread_id);
  try {
    await run({ input }, options);
  } catch (error) {
    // Only a refusal proves that nothing has started.
    if (error.status < 500) await deleteThread();
    throw error;
  }
  await listThreads();
}

export const sendInput = (input, options) => run({ input, checkpoint_id: model.opened }, options);
export const proceed = (options) => run({ checkpoint_id: model.opened }, options);
export const answer = (id, value) => run({ command: { resume: { [id]: value } } });
export const stop = () => call("POST", threadUrl() + path`/runs/${model.following}/cancel`);

export async function deleteThread() {
  const url = threadUrl();
  await openThread(null);
  await call("DELETE", url);
  await listThreads();
}

export function openCheckpoint(id) {
  changed({ opened: id === checkpointId(model.head) ? null : id });
  return refresh();
}

export function showOlder() {
  changed({ historyLimit: model.historyLimit + 200 });
  return refresh();
}

/** Replaces fields of the state on show. At an older checkpoint, that starts a branch. */
export async function edit(fields) {
  const values = Object.fromEntries(
    Object.entries(fields).map(([name, value]) => [name, { __overwrite__: value }]),
  );
  await call("POST", `${threadUrl()}/state`, { values, checkpoint_id: model.opened });
  changed({ opened: null });
  await Promise.all([refresh(), listThreads()]);
}

const toggled = (list, item) =>
  list.includes(item) ? list.filter((each) => each !== item) : [...list, item];

export const toggleSubgraph = (node) => changed({ unfolded: toggled(model.unfolded, node) });

export function toggleBreakpoint(node) {
  changed({ breakpoints: toggled(model.breakpoints, node) });
  localStorage.setItem(breakpointsKey(), JSON.stringify(model.breakpoints));
}
