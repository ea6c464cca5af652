// The form that replaces one field of the state.
import { same } from "../format.js";
import { edit } from "../model/actions.js";
import { model } from "../model/model.js";
import { finish } from "../model/schema.js";
import { isIdle, isInPast, levels, numberOf, onScreen, pauses } from "../model/thread.js";
import { Inputs } from "./inputs.js";
import { Form, html } from "./ui.js";
import { show } from "./value.js";

/** The edges that chose the next step by looking at the state, or that may have. */
function choosingEdges() {
  const { next, metadata } = model.thread.shown;
  const last = metadata.nodes?.length > 0 ? metadata.nodes : ["__start__"];
  const isEdit = ["update", "fork"].includes(metadata.source);
  return model.graph.topology.edges.filter(
    ({ source, target, conditional }) =>
      conditional && next.includes(target) && (isEdit || last.includes(source)),
  );
}

const isBeforeFanOut = () => choosingEdges().some(({ data }) => /\bfor\b/.test(data));

export function startEditing(name) {
  const { shown } = model.thread;
  const isUnbegun =
    isInPast() || (shown.metadata.phase === "paused" && pauses().length === 0 && levels(shown).length === 1);
  return { seen: onScreen(), value: shown.values[name] ?? null, reroute: isBeforeFanOut() && isUnbegun };
}

function rerouting({ reroute }, set) {
  const next = model.thread.shown.next.join(", ");
  const kept = isBeforeFanOut()
    ? `The tasks of ${next} keep the arguments that they have.`
    : `The next step stays ${next}.`;
  return html`
    <label class="check">
      <input type="checkbox" checked=${reroute} onChange=${({ target }) => set(target.checked)} />
      Choose the next step again
    </label>
    <p class="hint">
      ${reroute ? `The edges are followed again on the edited state. Any work that ${next} has saved is dropped.` : kept}
    </p>
  `;
}

export function Editor({ name, editing, set }) {
  const { shown } = model.thread;
  const { schema } = model.graph;
  const isStale = !same(editing.seen, onScreen()) && !model.isActing;
  const mayReroute = choosingEdges().length > 0;
  const change = (changes) => set({ ...editing, ...changes });
  const save = async () => {
    await edit(editing.seen, { [name]: finish(editing.value) }, { reroute: mayReroute && editing.reroute });
    set();
  };
  return html`
    <${Form} submit=${save} cancel=${() => set()}>
      <${Inputs}
        schema=${schema.properties[name]}
        root=${schema}
        name=${name}
        value=${editing.value}
        set=${(value) => change({ value })}
      />
      ${mayReroute && rerouting(editing, (reroute) => change({ reroute }))}
      ${
        isStale &&
        html` <div class="card" role="status">
          <p>The thread has changed since you began. At #${numberOf(shown)}, ${name} is:</p>
          ${show(shown.values[name])}
          <button
            type="button"
            class="small"
            disabled=${!isIdle()}
            onClick=${() => change({ seen: onScreen() })}
          >
            Keep my edit
          </button>
        </div>`
      }
      <div class="buttons">
        <button class="primary small" aria-disabled=${isStale || !isIdle()}>
          ${isInPast() ? "Save as a branch" : "Save"}
        </button>
        <button class="small" type="button" onClick=${() => set()}>Cancel</button>
        <span class="hint">Ctrl+Enter saves</span>
      </div>
    <//>
  `;
}
