// The commands that have keys.
import { proceed, stop } from "../model/actions.js";
import { go } from "../model/address.js";
import { conversationField } from "../model/messages.js";
import { changed, model } from "../model/model.js";
import { activeRun, canContinue, isIdle, onScreen, wouldRepeat } from "../model/thread.js";
import { askForInput, askForThread, confirmRepeat, showKeys, showTranscript } from "./dialogs.js";
import { attempt } from "./ui.js";

/** Brings up a panel, and focuses the first of these that it has. */
const focusIn =
  (panel, ...selectors) =>
  () => {
    changed({ panel });
    queueMicrotask(() =>
      selectors
        .map((each) => document.querySelector(each))
        .find(Boolean)
        ?.focus(),
    );
  };

const toMessage = focusIn("main", "#message");

function newThread() {
  if (!conversationField(model.graph)) return askForThread();
  go({ thread: null, checkpoint: null });
  toMessage();
}

const goOn = (options) => () => (wouldRepeat() ? confirmRepeat(options) : proceed(onScreen(), options));

export const COMMANDS = {
  n: { name: "New thread", run: newThread, enabled: () => model.graph !== null },
  c: { name: "Continue", run: goOn({}), enabled: canContinue },
  s: { name: "Step", run: goOn({ step: true }), enabled: canContinue },
  x: { name: "Stop", run: () => stop(activeRun()), enabled: () => Boolean(activeRun()) && !model.isActing },
  i: {
    name: "New input",
    run: () => (model.thread ? askForInput() : askForThread()),
    enabled: () => (model.thread ? isIdle() : model.graph !== null),
  },
  y: { name: "Transcript", run: showTranscript, enabled: () => Boolean(model.thread?.head?.created_at) },
  m: { name: "Write a message", run: toMessage },
  a: { name: "Go to the open question", run: focusIn("main", "#questions :is(button, textarea, input)") },
  "/": { name: "Search the threads", run: focusIn("threads", "#search") },
  t: { name: "Go to the threads", run: focusIn("threads", '#threads .row[tabindex="0"]') },
  g: { name: "Go to the graph", run: focusIn("graph", "#graph .node") },
  l: { name: "Go to the timeline", run: focusIn("timeline", "#timeline .scroll") },
  h: { name: "Go to the history", run: focusIn("history", '#history .row[tabindex="0"]') },
  "#": { name: "Go to a checkpoint by its number", run: focusIn("history", "#history input") },
  e: { name: "Go to the state", run: focusIn("state", ".field button") },
  "?": { name: "Keys", run: () => showKeys(COMMANDS) },
};

export const isEnabled = (command) => command.enabled?.() ?? true;

export const onKey = attempt((event) => {
  if (document.querySelector("dialog[open]")) return;
  if (event.target.closest("input, textarea, select")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const command = COMMANDS[event.key];
  if (!command || event.repeat || event.ctrlKey || event.metaKey || event.altKey || !isEnabled(command))
    return;
  event.preventDefault();
  return command.run();
});
