// Builds elements. Strings only ever become text nodes or attribute values, never markup.

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "class") element.setAttribute(name, present([value]).join(" "));
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

export const h = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const ICONS = {
  play: "M4.5 2.8v10.4L13 8z",
  step: "M3.5 3v10L10.5 8zM13 3v10",
  stop: "M4 4h8v8H4z",
  edit: "M3 13l.6-3L11 2.6 13.4 5 6 12.4z",
  branch: "M5 2.5v11M5 10.5c0-4 6.5-2 6.5-7M9.5 5l2-2 2 2",
  trash: "M3 4.5h10M6.5 4.5v-2h3v2M4.5 4.5l.5 9h6l.5-9",
};

export const icon = (name) =>
  svg("svg", { class: "icon", viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));

const drawnFrom = new WeakMap();

/**
 * Replaces the content with `build()` if `inputs` have changed. The focus stays on the element with
 * the same `data-key`, so that live updates do not get in the way of the keyboard.
 */
export function draw(container, inputs, build) {
  const signature = JSON.stringify(inputs);
  if (drawnFrom.get(container) === signature) return false;
  drawnFrom.set(container, signature);
  const focused = container.contains(document.activeElement) && document.activeElement;
  container.replaceChildren(...present([build()]));
  if (focused)
    focusKey(container, focused.dataset.key)?.setSelectionRange?.(
      focused.selectionStart,
      focused.selectionEnd,
    );
  return true;
}

export function focusKey(container, key) {
  const element = [...container.querySelectorAll("[data-key]")].find((each) => each.dataset.key === key);
  element?.focus({ preventScroll: true });
  return element;
}

/** Lets the arrow keys move between the rows of a list. */
export function arrowKeys(container) {
  container.addEventListener("keydown", (event) => {
    const rows = [...container.querySelectorAll(".row")];
    const at = rows.indexOf(document.activeElement);
    const to = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: rows.length - 1 }[event.key];
    if (at < 0 || !rows[to]) return;
    event.preventDefault();
    rows[to].focus();
  });
}

/** A form that Ctrl+Enter submits, and that shows what `submit` throws and keeps what was typed. */
export function form(attributes, submit, ...children) {
  const problem = h("p", { class: "problem", role: "alert" });
  let pending = false;
  const onsubmit = async (event) => {
    event.preventDefault();
    if (pending) return;
    pending = true;
    problem.textContent = "";
    try {
      await submit(event.submitter);
    } catch (error) {
      problem.textContent = error.message;
    }
    pending = false;
  };
  const element = h("form", { ...attributes, onsubmit }, children, problem);
  element.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) element.requestSubmit();
  });
  return element;
}

export const empty = (text) => h("p", { class: "empty" }, text);
