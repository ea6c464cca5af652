// The page's frame.
import { conversationField } from "../model/messages.js";
import { changed, model } from "../model/model.js";
import { lateBreakpoints } from "../model/thread.js";
import { Chat } from "./chat.js";
import { TokenDialog } from "./dialogs.js";
import { State } from "./fields.js";
import { Drawing } from "./graph.js";
import { History } from "./history.js";
import { Threads } from "./threads.js";
import { Timeline } from "./timeline.js";
import { Toolbar } from "./toolbar.js";
import { classes, html, useErrorBoundary } from "./ui.js";

const PANELS = {
  threads: "Threads",
  chat: "Chat",
  graph: "Graph",
  timeline: "Timeline",
  history: "History",
  state: "State",
};

const WHY_LATE = "A run takes its breakpoints when it starts, so stop it and continue.";

function Banners() {
  const late = lateBreakpoints();
  return html`
    <div id="banners">
      ${model.isOffline && html`<p class="banner failed" role="alert">The server does not answer. Trying again…</p>`}
      ${
        late.length > 0 &&
        html` <p class="banner" role="status">
          ${`Your breakpoint before ${late.join(", ")} does not apply to this run. ${WHY_LATE}`}
        </p>`
      }
      ${
        model.notice &&
        html` <p id="notice" class="banner failed" role="alert">
          <span>${model.notice.message}</span>
          <button class="small" onClick=${() => changed({ notice: null })}>Dismiss</button>
        </p>`
      }
    </div>
  `;
}

function Page() {
  const field = conversationField(model.graph);
  const isMain = model.panel === "main" || (model.panel === "chat" && !field);
  const panel = isMain ? (field ? "chat" : "state") : model.panel;
  const tab = ([name, title]) => html`
    <button
      key=${name}
      class="quiet"
      aria-pressed=${name === panel}
      onClick=${() => changed({ panel: name })}
    >
      ${title}
    </button>
  `;
  return html`
    <${Toolbar} />
    <main class=${classes(field && "chatting")} data-panel=${panel}>
      <${Threads} />
      ${field && html`<${Chat} field=${field} />`}
      ${model.graph && html`<${Drawing} key=${`drawing of ${model.graph.id}`} />`}
      <${Timeline} />
      <${History} />
      <${State} asks=${!field} />
      <${Banners} />
    </main>
    <nav id="tabs" aria-label="Panels">
      ${Object.entries(PANELS)
        .filter(([name]) => field || name !== "chat")
        .map(tab)}
    </nav>
    ${model.needsToken ? html`<${TokenDialog} />` : model.dialog?.()}
  `;
}

/** A page that can no longer be drawn must not go on showing what was true before. */
export function App() {
  const [error, retry] = useErrorBoundary((error) => reportError(error));
  if (!error) return html`<${Page} />`;
  return html`
    <p class="banner failed" role="alert">
      The studio could not draw this page: ${error.message}
      <button onClick=${retry}>Try again</button>
    </p>
  `;
}
