// Reads a run's events into its feed.
//
// A browser allows six connections to a host, for all its tabs. So only the tab that was used last holds a
// stream open. Every other visible tab takes the events that are new, hangs up, and rejoins a moment later.
import { openStream, path } from "./api.js";
import { newFeed, record } from "./feed.js";
import { changedSoon, model } from "./model.js";
import { isOpen } from "./thread.js";

const MODES =
  "stream_mode=nodes&stream_mode=updates&stream_mode=custom&stream_mode=messages-tuple&stream_subgraphs=true";
const TICK_MS = 200;
const REJOIN_MS = 1000;
/** Some browsers show nothing of a stream, not even its headers, until it has an event. */
const TICKS_TO_OPEN = 10;
const TICKS_TO_READ = 2;

const TAB = String(Math.random());
const isLastUsed = () => localStorage.getItem("tab") === TAB;
const claim = () => document.hidden || isLastUsed() || localStorage.setItem("tab", TAB);
for (const use of ["focus", "pointerdown", "keydown"]) addEventListener(use, claim);
claim();

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Follows the run until it ends or the user leaves the thread. `refresh` reads the thread again. */
export async function follow(thread, runId, refresh) {
  if (thread.feeds.has(runId)) return;
  const feed = newFeed();
  thread.feeds.set(runId, feed);
  changedSoon();
  const isGoing = () => thread.runs.some((run) => run.run_id === runId && isOpen(run));
  while (model.thread === thread) {
    if (!document.hidden) {
      const wasGoing = isGoing();
      try {
        await listen(thread, runId, feed, isGoing, refresh);
        // A stream also ends when its server shuts down, so only the run's status tells that it is over.
        if (!wasGoing) return;
        await refresh();
        if (!isGoing()) continue;
      } catch (error) {
        if (error.status === 404) return;
      }
    }
    await sleep(REJOIN_MS);
  }
}

async function listen(thread, runId, feed, isGoing, refresh) {
  const hangUp = new AbortController();
  let [ticksLeft, commits, isElsewhere] = [TICKS_TO_OPEN, feed.commits, false];
  const timer = setInterval(() => {
    if (feed.commits !== commits && isGoing()) refresh();
    commits = feed.commits;
    const mayHold = isLastUsed() && !document.hidden && isGoing() && !isElsewhere;
    if (model.thread !== thread || (--ticksLeft <= 0 && !mayHold)) hangUp.abort();
  }, TICK_MS);
  try {
    const url = path`threads/${thread.id}/runs/${runId}/stream?` + MODES;
    const events = await openStream(url, feed.lastId, hangUp.signal);
    ticksLeft = TICKS_TO_READ;
    for await (const { event, id, data } of events) {
      // A server that does not have the run sends only a gap, but it may yet take the run over.
      isElsewhere = event === "gap";
      feed.lastId = id ?? feed.lastId;
      record(feed, event, data);
      changedSoon();
    }
  } finally {
    clearInterval(timer);
  }
}
