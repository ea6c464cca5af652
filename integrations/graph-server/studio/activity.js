// The live log: tasks with their tokens, changes, timings and errors.
import { byId, empty, h } from "./dom.js";
import { duration } from "./format.js";
import { model, onChange } from "./model.js";

const container = byId("activity");
const placeholder = empty("Tokens, timings and errors appear here while a thread runs.");
/** Each entry's element, and the revision that it shows. */
const drawn = new WeakMap();

function content({ node, status, ms, attempt, text, fields = [], failures = [], events = [] }) {
  return [
    node &&
      h(
        "div",
        { class: "line" },
        h("span", { class: ["dot", status] }),
        h("span", { class: "title" }, node.replaceAll(":", " › ")),
        attempt > 1 && h("span", { class: "tag" }, `attempt ${attempt}`),
        fields.map((field) => h("span", { class: "tag" }, field)),
        h("span", { class: "time" }, status === "done" ? duration(ms) : status),
      ),
    text && h("p", { class: "tokens" }, text),
    events.map((event) => h("code", { class: "event" }, JSON.stringify(event))),
    failures.map((failure) => h("p", { class: "problem" }, failure)),
  ];
}

function element(entry) {
  if (drawn.get(entry)?.revision !== entry.revision) {
    const fresh = h("article", { class: entry.status }, content(entry));
    drawn.get(entry)?.element.replaceWith(fresh);
    drawn.set(entry, { element: fresh, revision: entry.revision });
  }
  return drawn.get(entry).element;
}

onChange(() => {
  const atEnd = container.scrollHeight - container.scrollTop - container.clientHeight < 40;
  const wanted = model.activity.length > 0 ? model.activity.map(element) : [placeholder];
  for (const child of [...container.children]) if (!wanted.includes(child)) child.remove();
  container.append(...wanted.filter((each) => !each.isConnected));
  if (atEnd) container.scrollTop = container.scrollHeight;
});
