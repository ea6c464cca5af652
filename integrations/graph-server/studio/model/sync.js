// Keeps the model's graph and thread in step with the address and the server.
import { same } from "../format.js";
import { go, place } from "./address.js";
import { call, path } from "./api.js";
import { savedBreakpoints } from "./breakpoints.js";
import { follow } from "./follow.js";
import { refreshList } from "./listing.js";
import { changed, model, newThread, report, steady } from "./model.js";
import { poller } from "./poller.js";
import { activeRun, isBusy, numberOf, parentOf } from "./thread.js";

export const HISTORY_PAGE = 100;
const OUTLINE = ["checkpoint", "parent_checkpoint", "metadata", "created_at", "next"];
const LARGEST_PAGE = 1000;
const RUNS = 20;
/** A connection that a proxy or a sleeping laptop has left dead is given up after this long. */
const PATIENCE_MS = 30_000;
/** A person needs about this long to notice a change that they did not expect. */
const REACTION_MS = 800;

const { refresh, restart } = poller(read, (took) => 1000 + Math.min(took, 4000));
export { refresh, restart };

/** Goes to the place that the address names. */
export function arrive() {
  const { thread: id } = place();
  if (id !== model.thread?.id)
    changed({ thread: id ? newThread(id) : null, dialog: null, panel: id ? "main" : "threads" });
  changed();
  restart();
}

/** Shows the page of the history that begins at this checkpoint. */
export function turnHistory(top) {
  model.thread.historyTop = top < numberOf(model.thread.head) ? top : null;
  return restart();
}

/** Reads the events of one of the thread's runs, if the page does not have them. */
export const showRun = (run) => follow(model.thread, run.run_id, refresh);

async function read(signal) {
  const ask = (url, body) =>
    call(body ? "POST" : "GET", url, body, AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]));
  const { thread } = model;
  // A server that has been away may come back with other graphs.
  const isAfterOutage = model.isOffline;
  if (!model.assistants || isAfterOutage) model.assistants = await readAssistants(ask);
  try {
    if (thread && !thread.metadata?.graph_id)
      thread.metadata = (await ask(path`threads/${thread.id}`)).metadata;
    await readGraph(ask, thread?.metadata.graph_id ?? place().graph, isAfterOutage);
    if (thread) await readThread(ask, thread, signal);
  } catch (error) {
    if (error.status !== 404 || !thread || signal.aborted) throw error;
    // The link may be wrong, or another client may have deleted what it names.
    report(error);
    go(place().checkpoint ? { checkpoint: null } : { thread: null }, { replace: true });
  }
}

async function readAssistants(ask, offset = 0) {
  const page = await ask("assistants/search", { limit: LARGEST_PAGE, offset });
  return page.length < LARGEST_PAGE ? page : [...page, ...(await readAssistants(ask, offset + page.length))];
}

export const graphIds = () => [...new Set(model.assistants?.map(({ graph_id }) => graph_id))].sort();

async function readGraph(ask, wanted, again) {
  const id = graphIds().includes(wanted) ? wanted : graphIds()[0];
  if (wanted && id !== wanted) report(new Error(`This server has no graph "${wanted}".`));
  if (id && (again || id !== model.graph?.id)) {
    const [topology, schemas] = await Promise.all([
      ask(path`assistants/${id}/graph`),
      ask(path`assistants/${id}/schemas`),
    ]);
    const graph = { id, topology, schema: schemas.state_schema };
    if (!same(graph, model.graph)) changed({ graph, unfolded: [], breakpoints: savedBreakpoints(graph) });
  }
  go({ graph: id }, { replace: true });
}

/** Changes the model all at once, and only after everything has been read. */
async function readThread(ask, thread, signal) {
  const url = path`threads/${thread.id}`;
  const commits = new Map([...thread.feeds.values()].map((feed) => [feed, feed.commits]));
  // The runs are read first, so that the state is final if they have ended.
  const runs = await ask(`${url}/runs?limit=${RUNS}`);
  // So is the version, so that it never vouches for anything newer than the state on show.
  const { version } = await ask(`${url}/version`);
  const isSame = version === thread.version;
  const head = isSame ? thread.head : await ask(`${url}/state?subgraphs=true`);

  const kept = isSame ? [head, thread.shown, thread.before] : [head];
  const stateAt = (number) =>
    kept.find((state) => state && String(numberOf(state)) === String(number)) ??
    ask(url + path`/state/${number}`);
  const { checkpoint } = place();
  const shown = checkpoint ? await stateAt(checkpoint) : head;
  const historyTop = pageOf(thread, shown, head);
  const [before, history] = await Promise.all([
    parentOf(shown) ? Promise.resolve(stateAt(parentOf(shown))).catch(unlessPruned) : null,
    isSame && historyTop === thread.historyRead
      ? thread.history
      : ask(`${url}/history`, {
          limit: HISTORY_PAGE,
          select: OUTLINE,
          before: historyTop === null ? null : String(historyTop + 1),
        }),
  ]);
  await steady();
  signal.throwIfAborted();

  const [wasBusy, isNews] = [isBusy(), thread.head !== null && !isSame];
  for (const [feed, count] of commits) feed.commitsShown = count;
  Object.assign(thread, { runs, version, head, shown, before, history, historyTop, historyRead: historyTop });
  for (const run of [runs[0], activeRun()]) if (run) showRun(run);
  readForks(thread);
  if (isNews && !wasBusy && !model.isActing) holdBack(thread);
  if (wasBusy !== isBusy() || (isNews && !wasBusy)) refreshList();
  changed();
}

/** Someone else has moved the thread on, so a click that comes now was meant for what was there before. */
function holdBack(thread) {
  clearTimeout(thread.heldBack);
  thread.heldBack = setTimeout(() => {
    thread.heldBack = null;
    changed();
  }, REACTION_MS);
}

function unlessPruned(error) {
  if (error.status !== 404) throw error;
}

/** The history turns to a checkpoint that has just been opened, and otherwise stays where it is. */
function pageOf(thread, shown, head) {
  const number = numberOf(shown);
  if (shown === head) return thread.shown === thread.head ? thread.historyTop : null;
  if (number === numberOf(thread.shown) || thread.history.some((state) => numberOf(state) === number))
    return thread.historyTop;
  const top = number + HISTORY_PAGE / 2;
  return top < numberOf(head) ? top : null;
}

/** This reads the whole history on the server, so nothing waits for it, and a run's steps do not repeat it. */
async function readForks(thread) {
  const occasion = activeRun()?.run_id ?? thread.head.created_at;
  if (occasion === thread.forksRead) return;
  thread.forksRead = occasion;
  try {
    const forks = await call("GET", path`threads/${thread.id}/forks`);
    await steady();
    if (occasion === thread.forksRead) thread.forks = forks;
    changed();
  } catch {
    // The next reading of the thread tries again, and tells of whatever is wrong.
    thread.forksRead = null;
  }
}
