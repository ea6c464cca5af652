// Shows any JSON value so that a person can read it.
import { h } from "./dom.js";
import { isRecord, same } from "./format.js";

const MAX_ITEMS = 50;

export const hasGrown = (value, before) =>
  Array.isArray(value) && Array.isArray(before) && same(value.slice(0, before.length), before);

function list(items, before) {
  const grew = hasGrown(items, before);
  const item = (index) => h("li", { class: grew && index >= before.length && "added" }, show(items[index]));
  const range = (from, to) => Array.from({ length: to - from }, (_, offset) => item(from + offset));
  const hidden = Math.max(0, items.length - MAX_ITEMS);
  const reveal = (event) => event.target.parentElement.replaceWith(...range(0, hidden));
  return h(
    "ol",
    { class: "items" },
    hidden > 0 &&
      h(
        "li",
        {},
        h("button", { class: "small quiet", type: "button", onclick: reveal }, `Show ${hidden} earlier`),
      ),
    range(hidden, items.length),
  );
}

/** Marks the items that a list has gained since `before`. */
export function show(value, before) {
  if (value === "" || same(value, []) || same(value, {})) return h("span", { class: "nothing" }, "empty");
  if (value === null) return h("span", { class: "nothing" }, "none");
  if (typeof value === "string") return h("span", { class: "text" }, value);
  if (Array.isArray(value)) return list(value, before);
  if (!isRecord(value)) return h("code", {}, JSON.stringify(value));
  const entries = Object.entries(value).map(([key, inner]) => [h("dt", {}, key), h("dd", {}, show(inner))]);
  return h("dl", { class: "entries" }, entries);
}
