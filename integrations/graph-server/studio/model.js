// What the page shows. Actions change it and call `changed`; views only read it.

/** The part of the model that belongs to one thread. */
export const noThread = () => ({
  threadId: null,
  /** The thread's latest state. */
  head: null,
  /** Checkpoints without their values, newest first. */
  history: [],
  historyLimit: 200,
  runs: [],
  /** The id of the older checkpoint that is open, or null to follow the head. */
  opened: null,
  /** The state on show, and the values before it. */
  shown: null,
  before: null,
  /** The id of the run that is being followed. */
  following: null,
  activity: [],
});

export const model = {
  assistants: [],
  graphId: null,
  topology: null,
  schema: null,
  breakpoints: [],
  /** The paths of the subgraphs that are drawn open. */
  unfolded: [],
  threads: [],
  threadLimit: 50,
  notice: null,
  ...noThread(),
};

const views = [];
let scheduled = false;

export const onChange = (view) => views.push(view);

/** Merges in the changes, and redraws once for however many come in a frame. */
export function changed(changes) {
  Object.assign(model, changes);
  if (scheduled) return;
  scheduled = true;
  requestAnimationFrame(() => {
    scheduled = false;
    for (const view of views) view();
  });
}

export const checkpointId = (state) => state?.checkpoint?.checkpoint_id ?? null;
export const parentId = (state) => state?.parent_checkpoint?.checkpoint_id ?? null;
export const isBusy = () => model.following !== null || model.head?.metadata.phase === "running";
export const questions = () => (isBusy() || model.opened ? [] : (model.head?.interrupts ?? []));
export const canContinue = () => !isBusy() && model.shown?.next.length > 0 && questions().length === 0;

/** The state's fields in the order of their declaration. */
export const fieldNames = () => model.schema?.propertyOrdering ?? [];

/** A state and those of its open subgraphs, each with the prefix of its nodes' paths. */
export const levels = (state, prefix = "") =>
  state
    ? [{ state, prefix }, ...state.tasks.flatMap((task) => levels(task.state, `${prefix}${task.name}:`))]
    : [];
