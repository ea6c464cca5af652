// The tree of checkpoints, newest at the top.
import { attempt, openCheckpoint, showOlder } from "./actions.js";
import { arrowKeys, byId, draw, empty, h, svg } from "./dom.js";
import { duration } from "./format.js";
import { lanes } from "./lanes.js";
import { checkpointId, model, onChange, parentId } from "./model.js";

const container = byId("history");
const ROW = 52;
const DOT = 18;
const COLOURS = 5;
const SOURCES = { input: "Input", update: "Edit", fork: "Branch" };

const laneX = (lane) => 8 + lane * 14;

function rails({ lane, joins, passes, continues }, width, byPerson) {
  const x = laneX(lane);
  const colour = (of) => `lane-${of % COLOURS}`;
  const line = (of, d) => svg("path", { class: colour(of), d });
  return svg(
    "svg",
    { class: "rails", width, height: ROW, "aria-hidden": "true" },
    passes.map((other) => line(other, `M${laneX(other)},0V${ROW}`)),
    joins.map((other) => line(other, `M${laneX(other)},0Q${laneX(other)},${DOT} ${x},${DOT}`)),
    continues && line(lane, `M${x},${DOT}V${ROW}`),
    svg("circle", { class: [colour(lane), byPerson && "hollow"], cx: x, cy: DOT, r: 4 }),
  );
}

/** A step began at its parent checkpoint or, after a pause, when its run did. */
function elapsed(state) {
  const end = Date.parse(state.created_at);
  const parent = model.history.find((each) => checkpointId(each) === parentId(state));
  const isGoingAtEnd = ({ created_at, updated_at, status }) =>
    Date.parse(created_at) <= end && (status === "running" || end <= Date.parse(updated_at));
  const run = model.runs.find(isGoingAtEnd);
  if (state.metadata.source !== "loop" || !parent || !run) return null;
  return duration(end - Math.max(Date.parse(parent.created_at), Date.parse(run.created_at)));
}

function row(state, place, width) {
  const id = checkpointId(state);
  const { source, nodes } = state.metadata;
  return h(
    "button",
    {
      class: "row",
      title: new Date(state.created_at).toLocaleString(),
      "data-key": id,
      "aria-current": String(id === checkpointId(model.shown)),
      onclick: attempt(() => openCheckpoint(id)),
    },
    rails(place, width, source !== "loop"),
    h(
      "span",
      { class: "lines" },
      h(
        "span",
        { class: "line" },
        h("span", { class: "title" }, SOURCES[source] ?? [...new Set(nodes)].join(", ")),
        id === checkpointId(model.head) && h("span", { class: "tag accent" }, "head"),
        h("span", { class: "time" }, elapsed(state)),
      ),
      h("span", { class: "detail" }, `#${id} → ${state.next.join(", ") || "END"}`),
    ),
  );
}

function tree() {
  const { history, historyLimit } = model;
  if (history.length === 0)
    return empty("Every step leaves a checkpoint here. Open one to read it, edit it or branch from it.");
  const places = lanes(history.map((state) => ({ id: checkpointId(state), parent: parentId(state) })));
  const width = laneX(Math.max(...places.map(({ lane }) => lane))) + 8;
  return [
    history.map((state, index) => row(state, places[index], width)),
    history.length === historyLimit &&
      h("button", { class: "more quiet", onclick: attempt(showOlder) }, "Show older"),
  ];
}

arrowKeys(container);
onChange(() =>
  draw(container, [model.history, model.runs, checkpointId(model.shown), checkpointId(model.head)], tree),
);
