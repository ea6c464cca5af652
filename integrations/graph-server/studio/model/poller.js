// Reads something from the server again and again, one reading at a time.
import { changed, model, report } from "./model.js";

const MOST_REST_MS = 60_000;

/**
 * Repeats `read(signal)` while the tab is visible. It rests for `rest()` milliseconds between readings, or
 * longer if the server is slow, so that open tabs never keep a server busy.
 */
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
    if (model.isOffline !== Boolean(error?.offline)) changed({ isOffline: !model.isOffline });
    for (const resolve of waiters.splice(0, served)) resolve();
    if (waiters.length > 0) return pass();
    const pause = Math.max(rest(), Math.min(4 * (performance.now() - start), MOST_REST_MS));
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
