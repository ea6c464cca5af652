// The list of the graph's threads.
import { attempt, listThreads, openThread } from "./actions.js";
import { arrowKeys, byId, draw, empty, h } from "./dom.js";
import { ago } from "./format.js";
import { model, onChange } from "./model.js";

const container = byId("threads");
const WORDS = { idle: "idle", busy: "running", interrupted: "paused", error: "failed" };

function row({ thread_id, metadata, status, updated_at }) {
  const title = typeof metadata.title === "string" ? metadata.title : thread_id;
  return h(
    "button",
    {
      class: "row",
      title,
      "data-key": thread_id,
      "aria-current": String(thread_id === model.threadId),
      onclick: attempt(() => openThread(thread_id)),
    },
    h("span", { class: "title" }, title),
    h(
      "span",
      { class: "detail" },
      h("span", { class: ["dot", WORDS[status]] }),
      `${WORDS[status]} · ${ago(updated_at)}`,
    ),
  );
}

arrowKeys(container);
onChange(() => {
  const { threads, threadId, threadLimit } = model;
  const more = attempt(() => listThreads(threadLimit + 50));
  draw(container, [threads, threadId, threads.map((thread) => ago(thread.updated_at))], () => [
    threads.map(row),
    threads.length === 0 && empty("No threads yet."),
    threads.length === threadLimit && h("button", { class: "more quiet", onclick: more }, "Show more"),
  ]);
});
