// All that the page shows. It is drawn before any further input, so an action sees what the user saw.

const SOON_MS = 60;
const LONGEST_PRESS_MS = 2000;

export const newThread = (id) => ({
  id,
  /** Its graph, its assistant and its title. */
  metadata: null,
  /** The latest runs, newest first. */
  runs: [],
  /** What each run's events have told, by the run's id. */
  feeds: new Map(),
  /** The server's name for the thread as the page has it. */
  version: null,
  /** The newest state, the state on show, and the state before that one. */
  head: null,
  shown: null,
  before: null,
  /** One page of checkpoints without their values, from `historyTop` down, or else from the newest. */
  history: [],
  historyTop: null,
  /** The checkpoints at which branches begin, oldest first. */
  forks: [],
  /** A timer that runs while a change from elsewhere is too new to act on. */
  heldBack: null,
  /** What `history` and `forks` were last read for. */
  historyRead: null,
  forksRead: null,
});

export const model = {
  assistants: null,
  /** The graph on show, as `{ id, topology, schema }`. */
  graph: null,
  breakpoints: [],
  /** The paths of the subgraphs that are drawn open. */
  unfolded: [],
  thread: null,
  /** One page of the threads that match the search, or null while it is being read. */
  list: null,
  /** Whether a request to change the thread is under way. */
  isActing: false,
  isOffline: false,
  needsToken: false,
  /** The error to tell the user of. */
  notice: null,
  /** A function that draws the open dialog. */
  dialog: null,
  /** The one panel that a narrow screen has room for. */
  panel: "threads",
};

let draw = () => {};
let [isDue, isDueSoon] = [false, false];

export const onChange = (view) => (draw = view);

export function changed(changes) {
  Object.assign(model, changes);
  if (isDue) return;
  isDue = true;
  queueMicrotask(() => {
    isDue = false;
    draw();
  });
}

/** Draws once for a burst of a run's events. */
export function changedSoon() {
  if (isDueSoon) return;
  isDueSoon = true;
  setTimeout(async () => {
    await steady();
    isDueSoon = false;
    changed();
  }, SOON_MS);
}

export function report(error) {
  if (error.status === 401) changed({ needsToken: true });
  else changed({ notice: error });
}

let press = null;
let release = () => {};

/** Waits for the end of a click, which would be lost if its target moved under the pointer. */
export const steady = () => press;

addEventListener("pointerdown", () => {
  release();
  press = new Promise((resolve) => {
    release = resolve;
    setTimeout(resolve, LONGEST_PRESS_MS);
  });
});
for (const end of ["pointerup", "pointercancel", "change"]) addEventListener(end, () => setTimeout(release));
