// The nodes to pause at. A browser remembers each graph's breakpoints, and its tabs share them.
import { changed, model } from "./model.js";

const key = (graph) => `breakpoints/${graph.id}`;

/** The paths of a graph's nodes, with those in each subgraph that `enters` allows. */
export const nodePaths = (topology, enters = () => true, prefix = "") =>
  (topology?.nodes ?? [])
    .filter(({ id }) => id !== "__start__" && id !== "__end__")
    .flatMap(({ id, metadata }) => {
      const path = prefix + id;
      return [path, ...(enters(path) ? nodePaths(metadata.graph, enters, `${path}:`) : [])];
    });

/** The graph may have lost nodes since the breakpoints were set. */
export function savedBreakpoints(graph) {
  const saved = JSON.parse(localStorage.getItem(key(graph)) ?? "[]");
  return nodePaths(graph.topology).filter((node) => saved.includes(node));
}

const toggled = (list, item) =>
  list.includes(item) ? list.filter((each) => each !== item) : [...list, item];

export const toggleSubgraph = (node) => changed({ unfolded: toggled(model.unfolded, node) });

export function toggleBreakpoint(node) {
  changed({ breakpoints: toggled(model.breakpoints, node) });
  localStorage.setItem(key(model.graph), JSON.stringify(model.breakpoints));
}

addEventListener("storage", (event) => {
  if (model.graph && event.key === key(model.graph)) changed({ breakpoints: savedBreakpoints(model.graph) });
});
