// The page's address, which holds the graph, the thread, the checkpoint and the search.

let listener = () => {};

export const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** A link to this place with some parts changed. An empty part is left out. */
export function link(changes) {
  const parts = Object.entries({ ...place(), ...changes }).filter(([, part]) => part || part === 0);
  return `#${new URLSearchParams(parts)}`;
}

/** With `replace`, Back does not return to the present place. */
export function go(changes, { replace } = {}) {
  if (link(changes) === link({})) return;
  history[replace ? "replaceState" : "pushState"](null, "", link(changes));
  listener();
}

/** Calls `arrive` now, and whenever the address changes. */
export function onNavigate(arrive) {
  listener = arrive;
  addEventListener("hashchange", arrive);
  arrive();
}
