// The drawing of the graph, with its lights and breakpoints.
import { toggleBreakpoint, toggleSubgraph } from "../model/breakpoints.js";
import { runningTasks } from "../model/feed.js";
import { model } from "../model/model.js";
import { activeFeed, isBusy, isInPast, levels } from "../model/thread.js";
import { NODE_HEIGHT, curve, place } from "./layout.js";
import { classes, html, reveal, useLayoutEffect, useMemo, useRef, useState } from "./ui.js";

function pressable(action) {
  const onKeyDown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    action();
  };
  return { role: "button", tabindex: 0, onClick: action, onKeyDown };
}

const opener = ({ path, width, child }) => html`
  <g
    class="opener"
    transform="translate(${width - 20},${NODE_HEIGHT / 2})"
    aria-label="Subgraph ${path}"
    aria-expanded=${Boolean(child)}
    ...${pressable(() => toggleSubgraph(path))}
  >
    <rect x="-10" y="-10" width="20" height="20" rx="5" />
    <path d=${child ? "M-4,0h8" : "M-4,0h8M0,-4v8"} />
  </g>
`;

function drawNode(node, lit) {
  const { path, terminal, name, doc, child, x, y, width, height } = node;
  const transform = `translate(${x - width / 2},${y - height / 2})`;
  if (terminal)
    return html`
      <g key=${path} class="terminal" transform=${transform}>
        <rect width=${width} height=${height} rx=${height / 2} />
        <text x=${width / 2} y=${height / 2}>${terminal}</text>
      </g>
    `;
  const light = Object.keys(lit).find((each) => lit[each].includes(path)) ?? "";
  return html`
    <g key=${path} transform=${transform}>
      <g
        class=${classes("node", child && "open")}
        data-node=${path}
        data-light=${light}
        aria-label="Pause before ${path}"
        aria-description=${light}
        aria-pressed=${model.breakpoints.includes(path)}
        ...${pressable(() => toggleBreakpoint(path))}
      >
        <title>${[doc, "Click to pause before this node."].filter(Boolean).join("\n\n")}</title>
        <rect class="halo" x="-4" y="-4" width=${width + 8} height=${height + 8} rx="13" />
        <rect class="box" width=${width} height=${height} rx="9" />
        <circle cx="18" cy=${NODE_HEIGHT / 2} r="4.5" />
        <text x="32" y=${NODE_HEIGHT / 2}>${name}</text>
      </g>
      ${node.hasChild && opener(node)}
      ${child && html`<g transform="translate(${(width - child.width) / 2},${NODE_HEIGHT - 4})">${drawLevel(child, lit)}</g>`}
    </g>
  `;
}

function drawEdge({ from, to, conditional, points, text, title, x, y, width, height }, lit) {
  const isTaken = lit.last.includes(from) && lit.next.includes(to);
  return html`
    <g class=${classes("edge", conditional && "conditional", isTaken && "taken")}>
      <path d=${curve(points)} marker-end="url(#arrow)" />
      ${
        text &&
        html` <title>${title}</title>
          <rect x=${x - width / 2} y=${y - height / 2} width=${width} height=${height} rx="5" />
          <text x=${x} y=${y}>${text}</text>`
      }
    </g>
  `;
}

const drawLevel = ({ nodes, edges }, lit) => [
  edges.map((edge) => drawEdge(edge, lit)),
  nodes.map((node) => drawNode(node, lit)),
];

/** The paths of the nodes under each light, the strongest light first. */
function lights() {
  const all = levels(model.thread?.shown);
  const paths = (pick) => all.flatMap(({ state, prefix }) => pick(state).map((node) => prefix + node));
  const isLive = isBusy() && !isInPast();
  return {
    running: isLive && activeFeed() ? runningTasks(activeFeed()).map(({ node }) => node) : [],
    failed: isLive ? [] : paths((state) => state.tasks.filter(({ error }) => error).map(({ name }) => name)),
    next: paths((state) => (state.next.length > 0 ? state.next : ["__end__"])),
    last: paths((state) =>
      state.metadata.nodes?.length === 0 ? ["__start__"] : (state.metadata.nodes ?? []),
    ),
  };
}

/** The innermost node under the strongest light. */
const brightest = (canvas, lit) =>
  Object.keys(lit)
    .map((light) => [...canvas.querySelectorAll(`[data-light=${light}]`)].at(-1))
    .find(Boolean);

export function Drawing() {
  const { graph, unfolded, breakpoints } = model;
  const [canvas, [room, setRoom]] = [useRef(), useState({ width: 0, height: 0 })];
  const [zoom, setZoom] = useState(null);
  const [follows, setFollows] = useState(true);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([{ target }]) =>
      setRoom({ width: target.offsetWidth, height: target.offsetHeight }),
    );
    observer.observe(canvas.current, { box: "border-box" });
    return () => observer.disconnect();
  }, []);

  const placed = useMemo(() => place(graph.topology, (path) => unfolded.includes(path)), [graph, unfolded]);
  const fit = Math.min(1.15, (room.width - 24) / placed.width, (room.height - 16) / placed.height);
  // A large graph starts at a size that can be read, and scrolls.
  const scale = zoom ?? Math.max(0.7, fit);
  const zoomTo = (wanted) => () => setZoom(Math.max(0.05, Math.min(3, wanted)));
  const lit = lights();
  const lighting = JSON.stringify(lit);
  const drawn = useMemo(() => drawLevel(placed, lit), [placed, lighting, breakpoints]);
  useLayoutEffect(() => {
    const node = follows && brightest(canvas.current, lit);
    if (node) reveal(canvas.current, node);
  }, [lighting, follows, scale, room]);

  return html`
    <section id="graph" class="panel" aria-label="Drawing">
      <div ref=${canvas} class="scroll">
        <svg
          viewBox="0 0 ${placed.width} ${placed.height}"
          width=${placed.width * scale}
          height=${placed.height * scale}
        >
          <defs>
            <marker
              id="arrow"
              refX="7"
              refY="4"
              markerWidth="8"
              markerHeight="8"
              markerUnits="userSpaceOnUse"
              orient="auto"
            >
              <path d="M0,0.5L7.5,4L0,7.5z" />
            </marker>
          </defs>
          ${drawn}
        </svg>
      </div>
      <footer>
        <span class="legends"
          >${["running", "last", "next", "breakpoint"].map((name) => html`<span class="legend ${name}">${name}</span>`)}</span
        >
        <div class="zoom">
          <button
            class="small quiet"
            aria-pressed=${follows}
            title="Keep the running node in sight"
            onClick=${() => setFollows(!follows)}
          >
            Follow
          </button>
          <button class="small quiet" aria-label="Zoom out" onClick=${zoomTo(scale * 0.8)}>−</button>
          <button class="small quiet" onClick=${zoomTo(fit)}>Fit</button>
          <button class="small quiet" aria-label="Zoom in" onClick=${zoomTo(scale * 1.25)}>+</button>
        </div>
      </footer>
    </section>
  `;
}
