// The state on show, field by field, with what its step changed.
import { same } from "../format.js";
import { edit } from "../model/actions.js";
import { go, place } from "../model/address.js";
import { conversationField } from "../model/messages.js";
import { model } from "../model/model.js";
import { isIdle, isInPast, levels, numberOf, onScreen } from "../model/thread.js";
import { Editor, startEditing } from "./editor.js";
import { Questions } from "./questions.js";
import { Panel, classes, draft, empty, html, icon, once, useFocusWithin, useMemo } from "./ui.js";
import { hasGrown, show } from "./value.js";

function compare(name, { shown, before: earlier }) {
  const [value, before] = [shown.values[name] ?? null, earlier?.values[name] ?? null];
  const isChanged = Boolean(earlier) && !same(value, before);
  const isPlainToSee = before === "" || before === null || hasGrown(value, before);
  const drawn = html`
    <div class="value">${show(value, before)}</div>
    ${
      isChanged &&
      !isPlainToSee &&
      html`<details>
        <summary>Before this step</summary>
        ${show(before)}
      </details>`
    }
  `;
  // The conversation has a panel of its own.
  const isChat = name === conversationField(model.graph);
  return [
    isChanged,
    isChat
      ? html`<details>
          <summary>As it is stored</summary>
          ${drawn}
        </details>`
      : drawn,
  ];
}

function Field({ name }) {
  const { thread } = model;
  const [editing, setEditing] = draft(["field", thread.id, place().checkpoint, name]);
  const [isChanged, value] = useMemo(() => compare(name, thread), [thread.shown, thread.before]);
  return html`
    <section
      ref=${useFocusWithin(Boolean(editing))}
      class=${classes("field", isChanged && "changed")}
      data-field=${name}
    >
      <header>
        <h3>${name}</h3>
        ${isChanged && html`<span class="tag green">changed</span>`}
        ${
          !editing &&
          !model.graph.schema.properties[name].readOnly &&
          html` <button
            class="small quiet"
            aria-disabled=${!isIdle()}
            onClick=${() => isIdle() && setEditing(startEditing(name))}
          >
            ${icon("edit")}Edit<span class="unseen">${` ${name}`}</span>
          </button>`
        }
      </header>
      ${editing ? html`<${Editor} name=${name} editing=${editing} set=${setEditing} />` : value}
    </section>
  `;
}

const subgraph = ({ state, prefix }) => html`
  <section class="field">
    <header>
      <h3>${prefix.slice(0, -1)}</h3>
      <span class="tag">open subgraph</span>
    </header>
    ${show(state.values)}
  </section>
`;

function fields() {
  const { thread, graph } = model;
  if (!thread) return empty("Start a thread, or pick one, to see its state.");
  if (!thread.shown) return empty("Reading the thread…");
  if (numberOf(thread.shown) === null) return empty("This thread has not run yet.");
  return graph.schema.propertyOrdering.map(
    (name) => html`<${Field} key=${`${thread.id} ${name}`} name=${name} />`,
  );
}

/** With `asks`, the open questions are shown here. */
export function State({ asks }) {
  const shown = model.thread?.shown;
  const tools = html`
    <div id="viewing">
      ${numberOf(shown) !== null && html`<span class=${classes("tag", isInPast() && "amber")}>#${numberOf(shown)}</span>`}
      ${
        isInPast() &&
        html` <button class="small" disabled=${!isIdle()} onClick=${once(() => edit(onScreen(), {}))}>
            ${icon("branch")}Branch
          </button>
          <button class="small" onClick=${() => go({ checkpoint: null })}>Back to head</button>`
      }
    </div>
  `;
  return html`
    <${Panel} name="state" title="State" tools=${tools}>
      <div class="scroll">
        ${asks && html`<${Questions} />`} ${fields()}
        ${useMemo(() => levels(shown).slice(1).map(subgraph), [shown])}
      </div>
    <//>
  `;
}
