// The top bar: the choice of graph, the thread's status and the run controls.
import { go, place } from "../model/address.js";
import { model } from "../model/model.js";
import { graphIds } from "../model/sync.js";
import { activeRun, isBusy, isIdle, levels } from "../model/thread.js";
import { COMMANDS, isEnabled } from "./commands.js";
import { confirmDelete } from "./dialogs.js";
import { attempt, html, icon, once } from "./ui.js";

/** The status as a style and a sentence. */
function status() {
  const head = model.thread?.head;
  const phase = head?.metadata.phase;
  if (isBusy()) return ["running", activeRun()?.status === "pending" ? "Queued" : "Running"];
  if (!phase) return null;
  if (head.interrupts.some(({ sleep }) => !sleep)) return ["paused", "Waiting for an answer"];
  if (head.interrupts.length > 0) return ["idle", "Sleeping"];
  const innermost = levels(head).findLast(({ state }) => state.next.length > 0);
  const next = innermost?.state.next.map((node) => innermost.prefix + node).join(", ") ?? "the end";
  if (phase === "paused") return ["paused", `Paused before ${next}`];
  if (phase === "stopped") return ["paused", `Stopped before ${next}`];
  return { failed: ["failed", "Failed"], closed: ["idle", "Closed"] }[phase] ?? ["done", "Finished"];
}

/** A control keeps its place, and also the focus, while it cannot be used. */
function control(key, symbol, style, guard = once) {
  const command = COMMANDS[key];
  return html`
    <button
      class=${style}
      aria-label=${command.name}
      aria-keyshortcuts=${key}
      aria-disabled=${!isEnabled(command)}
      onClick=${guard(() => isEnabled(command) && command.run())}
    >
      ${icon(symbol)}<span>${command.name}</span><kbd>${key}</kbd>
    </button>
  `;
}

function Choice() {
  const graph = model.graph?.id;
  const assistants = model.assistants?.filter(({ graph_id }) => graph_id === graph) ?? [];
  const created = assistants.filter(({ metadata }) => metadata.created_by !== "system");
  const open = (event) => go({ graph: event.target.value, assistant: null, thread: null, checkpoint: null });
  return html`
    <select aria-label="Graph" value=${place().graph} onChange=${open}>
      ${graphIds().map((id) => html`<option value=${id}>${id}</option>`)}
    </select>
    ${
      created.length > 0 &&
      html` <select
        aria-label="Assistant for new threads"
        value=${place().assistant ?? ""}
        onChange=${(event) => go({ assistant: event.target.value })}
      >
        <option value="">Default assistant</option>
        ${created.map(({ assistant_id, name }) => html`<option value=${assistant_id}>${name}</option>`)}
      </select>`
    }
  `;
}

export function Toolbar() {
  const [tone, words] = status() ?? [];
  return html`
    <header class="top">
      <h1><img src="studio/icon.svg" alt="" width="22" height="22" /><span>Graph Studio</span></h1>
      <${Choice} />
      <div id="status" role="status">
        ${tone && html`<span class="pill ${tone}"><span class="dot ${tone}" />${words}</span>`}
      </div>
      <div id="controls" role="group" aria-label="Run controls">
        ${control("i", "input", "quiet")} ${control("x", "stop", "danger")}
        ${control("s", "step", "", attempt)} ${control("c", "play", "primary")}
        <button
          class="quiet"
          aria-label="Delete thread"
          title="Delete thread"
          disabled=${!isIdle()}
          onClick=${confirmDelete}
        >
          ${icon("trash")}
        </button>
        <button class="quiet keys" aria-label="Keys" title="Keys" onClick=${COMMANDS["?"].run}>?</button>
      </div>
    </header>
  `;
}
