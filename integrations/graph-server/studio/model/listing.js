// Keeps the model's list of threads in step with the search in the address.
import { same } from "../format.js";
import { place } from "./address.js";
import { call } from "./api.js";
import { changed, model, steady } from "./model.js";
import { poller } from "./poller.js";

const PAGE = 50;
const SELECT = ["thread_id", "updated_at", "metadata", "status", "interrupts"];

/** The search that the list is for, and the offsets of the pages up to the one on show. */
let [search, offsets] = [{}, [0]];

// A search by text reads every thread's state, so it is seldom repeated. Nor may tabs keep a slow server busy.
const { refresh, restart } = poller(read, (took) => Math.max(search.text ? 60_000 : 3000, 5 * took));

/** Shows a change that the page has seen, without waiting for the next reading. */
export const refreshList = () => (search.text && model.list ? null : refresh());

/** The start of a day of the user's calendar, in UTC. */
function midnight(date, daysLater = 0) {
  const time = new Date(`${date}T00:00`);
  time.setDate(time.getDate() + daysLater);
  return time.getFullYear() < 1970 ? new Date(0).toJSON() : time.toJSON();
}

/** Searches again if the address asks for other threads. */
export function relist() {
  const { graph, all, waiting, text, status, from, to } = place();
  const wanted = waiting
    ? { status: "interrupted", text, waiting }
    : {
        metadata: all ? {} : { graph_id: graph },
        text,
        status,
        updated_after: from && midnight(from),
        updated_before: to && midnight(to, 1),
      };
  if (same(wanted, search)) return;
  search = wanted;
  turnTo([0]);
}

function turnTo(pages) {
  offsets = pages;
  changed({ list: null });
  restart();
}

export const olderThreads = () => turnTo([...offsets, model.list.next]);
export const newerThreads = () => turnTo(offsets.slice(0, -1));

export const pausesOf = (thread) => Object.values(thread.interrupts).flat();
export const isAsleep = (thread) =>
  pausesOf(thread).length > 0 && pausesOf(thread).every(({ sleep }) => sleep);

async function read(signal) {
  const { waiting, ...filter } = search;
  const find = (more) =>
    call("POST", "threads/search", { ...filter, sort_by: "updated_at", select: SELECT, ...more }, signal);
  const show = async (list) => {
    await steady();
    signal.throwIfAborted();
    changed({ list: { ...list, hasNewer: offsets.length > 1 } });
  };
  // A whole id is found at once, whatever its graph.
  const named = filter.text && (await find({ ids: [filter.text], metadata: {} }).catch(() => []));
  if (named?.length > 0) return show({ threads: named, next: null });

  // The server cannot leave out the threads that sleep, so a page of those that wait may take several of its.
  const threads = [];
  let [next, hasMore] = [offsets.at(-1), true];
  while (hasMore && threads.length < PAGE) {
    const page = await find({ offset: next, limit: PAGE + 1 });
    threads.push(...page.slice(0, PAGE).filter((thread) => !waiting || !isAsleep(thread)));
    [next, hasMore] = [next + PAGE, page.length > PAGE];
  }
  await show({ threads, next: hasMore ? next : null });
}
