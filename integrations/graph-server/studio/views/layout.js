// Places a graph's nodes and edges. An open subgraph is laid out first, and placed as one big node.
import { shorten } from "../format.js";
import { Graph, layout } from "../vendor/dagre.js";

export const NODE_HEIGHT = 36;
const PADDING = 14;
const MAX_LABEL = 30;

const ruler = document.createElement("canvas").getContext("2d");

function textWidth(text, font) {
  ruler.font = `${font} ${getComputedStyle(document.body).fontFamily}`;
  return Math.ceil(ruler.measureText(text).width);
}

function measure({ id, metadata }, prefix, isOpen) {
  const path = prefix + id;
  const terminal = { __start__: "START", __end__: "END" }[id];
  if (terminal) return { path, terminal, width: 58, height: 22 };
  const hasChild = Boolean(metadata?.graph);
  const node = { path, name: id, doc: metadata?.doc, hasChild };
  const width = Math.max(112, textWidth(id, "500 13px") + (hasChild ? 76 : 56));
  if (!hasChild || !isOpen(path)) return { ...node, width, height: NODE_HEIGHT };
  const child = place(metadata.graph, isOpen, `${path}:`);
  return { ...node, child, width: Math.max(width, child.width), height: child.height + NODE_HEIGHT };
}

/** Returns `{ nodes, edges, width, height }`, with each node's `x` and `y` at its centre. */
export function place(topology, isOpen, prefix = "") {
  const graph = new Graph({ multigraph: true });
  graph.setGraph({ nodesep: 34, ranksep: 32, edgesep: 18, marginx: PADDING, marginy: PADDING });
  for (const node of topology.nodes) graph.setNode(prefix + node.id, measure(node, prefix, isOpen));
  topology.edges.forEach(({ source, target, conditional, data }, index) => {
    const text = data && shorten(data, MAX_LABEL);
    const label = text && {
      text,
      title: data,
      width: textWidth(text, "11px") + 12,
      height: 18,
      labelpos: "c",
    };
    const [from, to] = [prefix + source, prefix + target];
    graph.setEdge(from, to, { from, to, conditional, ...label }, String(index));
  });
  layout(graph);
  const { width, height } = graph.graph();
  const nodes = graph.nodes().map((id) => graph.node(id));
  return { nodes, edges: graph.edges().map((id) => graph.edge(id)), width, height };
}

/** A path along the points, with its corners rounded. */
export function curve([first, ...rest]) {
  const bends = rest.slice(0, -1).map((point, index) => {
    const next = rest[index + 1];
    const end = index === rest.length - 2 ? next : { x: (point.x + next.x) / 2, y: (point.y + next.y) / 2 };
    return `Q${point.x},${point.y} ${end.x},${end.y}`;
  });
  return `M${first.x},${first.y} ${bends.join(" ") || `L${rest[0].x},${rest[0].y}`}`;
}
