// The pieces that all views use. Strings only ever become text nodes or attribute values, never markup.
import { changed, report } from "../model/model.js";
import { useLayoutEffect, useRef, useState } from "../vendor/hooks.js";
import htm from "../vendor/htm.js";
import { h } from "../vendor/preact.js";

export { useEffect, useErrorBoundary, useLayoutEffect, useMemo, useRef, useState } from "../vendor/hooks.js";

export const html = htm.bind(h);

export const classes = (...names) => names.filter(Boolean).join(" ");

/** Wraps an action for an event handler, which has nobody to throw to. */
export const attempt = (action) => async (event) => {
  try {
    await action(event);
  } catch (error) {
    report(error);
  }
};

/** The second click of a double click would act on whatever the first has brought up. */
export const once = (action) => attempt((event) => event.detail > 1 || action(event));

const ICONS = {
  play: "M4.5 2.8v10.4L13 8z",
  step: "M3.5 3v10L10.5 8zM13 3v10",
  stop: "M4 4h8v8H4z",
  edit: "M3 13l.6-3L11 2.6 13.4 5 6 12.4z",
  branch: "M5 2.5v11M5 10.5c0-4 6.5-2 6.5-7M9.5 5l2-2 2 2",
  trash: "M3 4.5h10M6.5 4.5v-2h3v2M4.5 4.5l.5 9h6l.5-9",
  input: "M2.5 8h8M7.5 5l3 3-3 3M13.5 3v10",
  image: "M2.5 3h11v10h-11zM2.5 11l3.5-3.5 3 3 1.5-1.5 3 3M10.5 6h.01",
  send: "M8 13V3M4 7l4-4 4 4",
};

export const icon = (name) =>
  html`<svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><path d=${ICONS[name]} /></svg>`;

export const empty = (text) => html`<p class="empty">${text}</p>`;

export const Panel = ({ name, title, tools, children }) => html`
  <section id=${name} class="panel" aria-label=${title}>
    <header>
      <h2>${title}</h2>
      ${tools}
    </header>
    ${children}
  </section>
`;

/** Lets the arrow keys move between the rows of a list. */
export function arrowKeys(event) {
  const rows = [...event.currentTarget.querySelectorAll(".row")];
  const at = rows.indexOf(document.activeElement);
  const to = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: rows.length - 1 }[event.key];
  if (at < 0 || !rows[to]) return;
  event.preventDefault();
  rows[to].focus();
}

/** Scrolls `element` to the middle of `container`, if it is out of sight. */
export function reveal(container, element) {
  const [box, frame] = [element.getBoundingClientRect(), container.getBoundingClientRect()];
  const away = (from, to) =>
    box[from] < frame[from] || box[to] > frame[to] ? (box[from] + box[to] - frame[from] - frame[to]) / 2 : 0;
  container.scrollBy(away("left", "right"), away("top", "bottom"));
}

const drafts = new Map();

/** What the user has typed under `key`, which outlives its form. Setting `undefined` discards it. */
export function draft(key) {
  const name = JSON.stringify(key);
  const set = (value) => {
    if (value === undefined) drafts.delete(name);
    else drafts.set(name, value);
    changed();
  };
  return [drafts.get(name), set];
}

export const focusFirst = (within) =>
  (within?.querySelector("textarea, input, select") ?? within?.querySelector("button"))?.focus();

/** A form that Ctrl+Enter submits and Escape cancels, and that shows what `submit` throws. */
export function Form({ submit, cancel, children }) {
  const [problem, setProblem] = useState(null);
  const [form, isPending] = [useRef(), useRef(false)];
  const onSubmit = async (event) => {
    event.preventDefault();
    if (isPending.current) return;
    isPending.current = true;
    setProblem(null);
    try {
      await submit(event.submitter);
    } catch (error) {
      // The form of a question that has gone is no longer there to tell of it.
      if (form.current?.isConnected) setProblem(error.message);
      else report(error);
    }
    isPending.current = false;
  };
  const onKeyDown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.current.requestSubmit();
    if (event.key === "Escape") cancel?.();
  };
  const onClick = (event) => {
    if (event.detail > 1 && event.target.closest("button")?.type === "submit") event.preventDefault();
  };
  return html`
    <form ref=${form} onSubmit=${onSubmit} onClick=${onClick} onKeyDown=${onKeyDown}>
      ${children} ${problem && html`<p class="problem" role="alert">${problem}</p>`}
    </form>
  `;
}

/** Returns a ref. When `isOpen` changes because of something done in that element, the focus stays in it. */
export function useFocusWithin(isOpen) {
  const [element, was] = [useRef(), useRef(isOpen)];
  const hadFocus = element.current?.contains(document.activeElement);
  useLayoutEffect(() => {
    if (hadFocus && was.current !== isOpen)
      focusFirst(isOpen ? element.current.querySelector("form") : element.current);
    was.current = isOpen;
  });
  return element;
}

/** Returns a ref for a list that stays scrolled to its end, unless the user has scrolled away in this `subject`. */
export function useEnd(subject) {
  const [list, last] = [useRef(), useRef()];
  const { scrollHeight = 0, scrollTop = 0, clientHeight = 0 } = list.current ?? {};
  const isAtEnd = last.current !== subject || scrollHeight - scrollTop - clientHeight < 60;
  useLayoutEffect(() => {
    last.current = subject;
    if (isAtEnd) list.current.scrollTop = list.current.scrollHeight;
  });
  return list;
}
