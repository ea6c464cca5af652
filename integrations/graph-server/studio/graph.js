// The drawing of the graph, with its lights and breakpoints.
import { toggleBreakpoint, toggleSubgraph } from "./actions.js";
import { byId, draw, svg } from "./dom.js";
import { NODE_HEIGHT, curve, place } from "./layout.js";
import { isBusy, levels, model, onChange } from "./model.js";

const container = byId("graph");
/** Null fits the drawing to its panel. */
let zoom = null;
let size = null;

function button(attributes, action, ...children) {
  const onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    action();
  };
  return svg("g", { ...attributes, role: "button", tabindex: 0, onclick: action, onkeydown }, children);
}

function opener({ path, width, child }) {
  return button(
    {
      class: "opener",
      transform: `translate(${width - 20},${NODE_HEIGHT / 2})`,
      "aria-label": `Subgraph ${path}`,
      "aria-expanded": String(Boolean(child)),
      "data-key": `open ${path}`,
    },
    () => toggleSubgraph(path),
    svg("rect", { x: -10, y: -10, width: 20, height: 20, rx: 5 }),
    svg("path", { d: child ? "M-4,0h8" : "M-4,0h8M0,-4v8" }),
  );
}

function drawNode(node) {
  const { path, terminal, name, doc, child, x, y, width, height } = node;
  const transform = `translate(${x - width / 2},${y - height / 2})`;
  if (terminal) {
    const label = svg("text", { x: width / 2, y: height / 2 }, terminal);
    return svg("g", { class: "terminal", transform }, svg("rect", { width, height, rx: height / 2 }), label);
  }
  const inside = child && `translate(${(width - child.width) / 2},${NODE_HEIGHT - 4})`;
  return svg(
    "g",
    { transform },
    button(
      {
        class: ["node", child && "open"],
        "data-key": path,
        "data-node": path,
        "aria-label": `Pause before ${path}`,
      },
      () => toggleBreakpoint(path),
      svg("title", {}, [doc, "Click to pause before this node."].filter(Boolean).join("\n\n")),
      svg("rect", { class: "halo", x: -4, y: -4, width: width + 8, height: height + 8, rx: 13 }),
      svg("rect", { class: "box", width, height, rx: 9 }),
      svg("circle", { cx: 18, cy: NODE_HEIGHT / 2, r: 4.5 }),
      svg("text", { x: 32, y: NODE_HEIGHT / 2 }, name),
    ),
    node.hasChild && opener(node),
    child && svg("g", { transform: inside }, drawLevel(child)),
  );
}

function drawEdge({ from, to, conditional, points, text, title, x, y, width, height }) {
  return svg(
    "g",
    { class: ["edge", conditional && "conditional"], "data-from": from, "data-to": to },
    svg("path", { d: curve(points), "marker-end": "url(#arrow)" }),
    text && [
      svg("title", {}, title),
      svg("rect", { x: x - width / 2, y: y - height / 2, width, height, rx: 5 }),
      svg("text", { x, y }, text),
    ],
  );
}

const drawLevel = ({ nodes, edges }) => [edges.map(drawEdge), nodes.map(drawNode)];

function drawGraph() {
  size = place(model.topology, (path) => model.unfolded.includes(path));
  const arrow = svg(
    "marker",
    {
      id: "arrow",
      refX: 7,
      refY: 4,
      markerWidth: 8,
      markerHeight: 8,
      markerUnits: "userSpaceOnUse",
      orient: "auto",
    },
    svg("path", { d: "M0,0.5L7.5,4L0,7.5z" }),
  );
  return svg("svg", { viewBox: `0 0 ${size.width} ${size.height}` }, svg("defs", {}, arrow), drawLevel(size));
}

/** The paths of the nodes under each light, the strongest light first. */
function lights() {
  const all = levels(model.shown);
  const paths = (pick) => all.flatMap(({ state, prefix }) => pick(state).map((node) => prefix + node));
  const live = isBusy() && !model.opened;
  const running = model.activity.filter(({ status }) => status === "running").map(({ node }) => node);
  return {
    running: live ? running : [],
    failed: live ? [] : paths((state) => state.tasks.filter(({ error }) => error).map(({ name }) => name)),
    next: paths((state) => (state.next.length > 0 ? state.next : ["__end__"])),
    last: paths((state) =>
      state.metadata.nodes?.length === 0 ? ["__start__"] : (state.metadata.nodes ?? []),
    ),
  };
}

function light() {
  const lit = lights();
  for (const node of container.querySelectorAll(".node")) {
    const path = node.dataset.node;
    node.dataset.light = Object.keys(lit).find((name) => lit[name].includes(path)) ?? "";
    node.setAttribute("aria-description", node.dataset.light);
    node.setAttribute("aria-pressed", model.breakpoints.includes(path));
  }
  for (const edge of container.querySelectorAll(".edge")) {
    edge.classList.toggle(
      "taken",
      lit.last.includes(edge.dataset.from) && lit.next.includes(edge.dataset.to),
    );
  }
}

function scale() {
  const fit = Math.min(
    (container.offsetWidth - 24) / size.width,
    (container.offsetHeight - 16) / size.height,
  );
  return zoom ?? Math.max(0.6, Math.min(1.15, fit));
}

function render() {
  if (!model.topology) return;
  draw(container, [model.graphId, model.unfolded], drawGraph);
  container.firstChild.setAttribute("width", size.width * scale());
  container.firstChild.setAttribute("height", size.height * scale());
  light();
}

function zoomBy(factor) {
  zoom = size && factor && Math.max(0.2, Math.min(3, scale() * factor));
  render();
}

byId("zoom-in").addEventListener("click", () => zoomBy(1.25));
byId("zoom-out").addEventListener("click", () => zoomBy(0.8));
byId("zoom-fit").addEventListener("click", () => zoomBy(null));
addEventListener("resize", render);
onChange(render);
