// Reads something from the server again and again, one reading at a time.
import { changed, model, report } from "./model.js";

const RETRY_MS = 1000;

/** The readings whose last attempt got no answer. */
const unanswered = new Set();

/** Repeats `read(signal)` while the tab is visible. `rest` makes the pause from the time that a reading took. */
export function poller(read, rest) {
  let [waiters, reading, timer, lastError] = [[], null, null, null];

  async function pass() {
    clearTimeout(timer);
    reading = new AbortController();
    const [{ signal }, served, start] = [reading, waiters.length, performance.now()];
    const error = await read(signal).catch((error) => error);
    if (signal.aborted) return pass();
    reading = null;
    // An error that the user has dismissed is not told again.
    if (error && !error.offline && (error.status === 401 || error.message !== lastError)) report(error);
    lastError = error?.message;
    unanswered[error?.offline ? "add" : "delete"](read);
    changed({ isOffline: unanswered.size > 0 });
    for (const resolve of waiters.splice(0, served)) resolve();
    if (waiters.length > 0) return pass();
    const pause = error?.offline ? RETRY_MS : rest(performance.now() - start);
    timer = setTimeout(() => document.hidden || model.needsToken || pass(), pause);
  }

  /** Resolves after a reading that began after this call. */
  const refresh = () =>
    new Promise((resolve) => {
      waiters.push(resolve);
      if (!reading) pass();
    });

  /** Does the same, and drops the reading that is under way. */
  function restart() {
    reading?.abort();
    return refresh();
  }

  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  return { refresh, restart };
}
