// Shows any JSON value so that a person can read it.
import { isRecord, same, shorten } from "../format.js";
import { classes, html, useState } from "./ui.js";

const MOST_ITEMS = 50;
const LONGEST_TEXT = 5000;

export const hasGrown = (value, before) =>
  Array.isArray(value) && Array.isArray(before) && same(value.slice(0, before.length), before);

function List({ items, before }) {
  const [most, setMost] = useState(MOST_ITEMS);
  const hidden = Math.max(0, items.length - most);
  const firstAdded = hasGrown(items, before) ? before.length : Infinity;
  const item = (value, index) =>
    html`<li key=${hidden + index} class=${classes(hidden + index >= firstAdded && "added")}>
      ${show(value)}
    </li>`;
  return html`
    <ol class="items">
      ${hidden > 0 && html`<li><button class="small quiet" type="button" onClick=${() => setMost(most * 4)}>Show more of ${hidden} earlier</button></li>`}
      ${items.slice(hidden).map(item)}
    </ol>
  `;
}

function Text({ text }) {
  const [isWhole, setWhole] = useState(false);
  if (isWhole || text.length <= LONGEST_TEXT) return html`<span class="text">${text}</span>`;
  return html`
    <span class="text">${shorten(text, LONGEST_TEXT)}</span>
    <button class="small quiet" type="button" onClick=${() => setWhole(true)}>Show all</button>
  `;
}

/** Marks the items that a list has gained since `before`. */
export function show(value, before) {
  if (value === null || value === undefined) return html`<span class="nothing">none</span>`;
  const isContainer = Array.isArray(value) || isRecord(value);
  if (value === "" || (isContainer && Object.keys(value).length === 0))
    return html`<span class="nothing">empty</span>`;
  if (typeof value === "string") return html`<${Text} text=${value} />`;
  if (Array.isArray(value)) return html`<${List} items=${value} before=${before} />`;
  if (!isContainer) return html`<code>${JSON.stringify(value)}</code>`;
  const entry = ([key, inner]) =>
    html`<dt>${key}</dt>
      <dd>${show(inner)}</dd>`;
  return html`<dl class="entries">${Object.entries(value).map(entry)}</dl>`;
}
