// What follows from the model's thread.
import { model } from "./model.js";

/** Either dialect's id of a checkpoint, as its number. */
function numbered(checkpoint) {
  const id = checkpoint?.checkpoint_id;
  if (!id) return null;
  return id.includes("-") ? parseInt(id.slice(-12), 16) : Number(id);
}

export const numberOf = (state) => numbered(state?.checkpoint);
export const parentOf = (state) => numbered(state?.parent_checkpoint);

export const isOpen = (run) => run.status === "running" || run.status === "pending";

/** The run that is under way, or else the first that waits. */
export const activeRun = () => model.thread?.runs.findLast(isOpen);
export const activeFeed = () => model.thread?.feeds.get(activeRun()?.run_id);

export const isBusy = () => Boolean(activeRun()) || model.thread?.head?.metadata.phase === "running";
export const isIdle = () =>
  Boolean(model.thread?.head) && !isBusy() && !model.isActing && !model.thread.heldBack;

/** Whether an older checkpoint is on show. */
export const isInPast = () => model.thread?.shown !== model.thread?.head;

/** The open questions and sleeps of the state on show. */
export const pauses = () => (isBusy() || isInPast() ? [] : (model.thread?.head?.interrupts ?? []));
export const questions = () => pauses().filter(({ sleep }) => !sleep);

export const canContinue = () => isIdle() && model.thread.shown.next.length > 0 && pauses().length === 0;

/** Whether the last run was a single step, so that an answer should be one too. */
export const isStepping = () => model.thread?.runs[0]?.metadata.studio?.step === true;

/** The breakpoints that the run under way was started without. */
export function lateBreakpoints() {
  const run = activeRun();
  return run ? model.breakpoints.filter((node) => !run.metadata.studio?.breakpoints?.includes(node)) : [];
}

/** The error of the state on show, or of a run that was refused before it changed anything. */
export function failure() {
  const { shown, runs } = model.thread ?? {};
  if (!shown || isBusy()) return null;
  const isLatest = !isInPast() && !(Date.parse(runs[0]?.updated_at) < Date.parse(shown.created_at));
  return shown.metadata.error ?? (isLatest ? runs[0]?.error?.message : null);
}

/** Whether the next step follows an older checkpoint, or edits that began at one. */
export function wouldRepeat() {
  const { head, history } = model.thread;
  const isEdit = (state) => ["update", "fork"].includes(state?.metadata.source);
  const at = (number) => history.find((state) => numberOf(state) === number);
  for (let state = head; isEdit(state); state = at(parentOf(state))) {
    if (parentOf(state) !== numberOf(state) - 1) return true;
  }
  return isInPast();
}

/** A state and those of its open subgraphs, each with the prefix of its nodes' paths. */
export const levels = (state, prefix = "") =>
  state
    ? [{ state, prefix }, ...state.tasks.flatMap((task) => levels(task.state, `${prefix}${task.name}:`))]
    : [];

/**
 * Names what is on the screen, for a request that the server must refuse if that is out of date. A form takes
 * this when it opens, and not when it is sent.
 */
export function onScreen() {
  const { id, version, head, shown, runs, metadata } = model.thread;
  return {
    threadId: id,
    assistantId: runs[0]?.assistant_id ?? metadata.assistant_id ?? model.graph.id,
    guard: {
      checkpoint_id: isInPast() ? shown.checkpoint.checkpoint_id : null,
      if_checkpoint: head.checkpoint.checkpoint_id ?? "0",
      if_version: version,
    },
  };
}
