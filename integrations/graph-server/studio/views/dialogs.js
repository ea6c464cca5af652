// The modal forms. Each takes what is on the screen when it opens.
import { deleteThread, proceed, sendInput, startThread, transcript } from "../model/actions.js";
import { call, hasToken, setToken } from "../model/api.js";
import { refreshList } from "../model/listing.js";
import { changed, model } from "../model/model.js";
import { finish } from "../model/schema.js";
import { refresh } from "../model/sync.js";
import { isInPast, numberOf, onScreen, pauses } from "../model/thread.js";
import { Inputs } from "./inputs.js";
import { Form, draft, html, useLayoutEffect, useRef, useState } from "./ui.js";

const open = (dialog) => changed({ dialog });
const close = () => open(null);

function Dialog({ title, submit, buttons, isNeeded, children }) {
  const dialog = useRef();
  useLayoutEffect(() => {
    const element = dialog.current;
    element.showModal();
    // Closing it gives the focus back to where it was.
    return () => element.close();
  }, []);
  const onClose = ({ target }) => target.isConnected && (isNeeded ? target.showModal() : close());
  const submitAndClose = async (submitter) => {
    const own = model.dialog;
    try {
      await submit?.(submitter);
    } catch (error) {
      // The user has to see the thread again, and the dialog is in the way.
      if (!error.isStale) throw error;
      changed({ notice: error });
    }
    if (!isNeeded && model.dialog === own) close();
  };
  return html`
    <dialog ref=${dialog} aria-labelledby="dialog-title" onClose=${onClose}>
      <${Form} submit=${submitAndClose}>
        <h2 id="dialog-title">${title}</h2>
        ${children}
        <div class="buttons">
          ${buttons}
          ${!isNeeded && html`<button type="button" class="quiet" onClick=${close}>${submit ? "Cancel" : "Close"}</button>`}
        </div>
      <//>
    </dialog>
  `;
}

function inputDialog(title, send, warning) {
  const key = ["input", model.graph.id];
  open(() => {
    const [value = {}, set] = draft(key);
    const submit = async (submitter) => {
      await send(finish(value) ?? {}, { step: submitter?.value === "step" });
      set();
    };
    const { breakpoints, graph } = model;
    const pausing = breakpoints.length > 0 && `It pauses before ${breakpoints.join(", ")}.`;
    const buttons = html`<button class="primary">Start</button><button value="step">Take one step</button>`;
    return html`
      <${Dialog} title=${title} submit=${submit} buttons=${buttons}>
        <${Inputs} schema=${graph.schema} value=${value} set=${set} />
        <p class="hint">
          ${["Only the fields that you fill in are sent.", warning, pausing].filter(Boolean).join(" ")}
        </p>
      <//>
    `;
  });
}

export function askForThread() {
  const title = (input) => Object.values(input).find((value) => typeof value === "string" && value);
  inputDialog(`New ${model.graph.id} thread`, (input, options) => startThread(input, title(input), options));
}

export function askForInput() {
  const seen = onScreen();
  const warning = isInPast()
    ? `This starts a branch from #${numberOf(model.thread.shown)}.`
    : pauses().length > 0 && "This abandons the open question.";
  inputDialog("Run this thread with new input", (input, options) => sendInput(seen, input, options), warning);
}

export function confirmRepeat(options) {
  const [seen, { shown }] = [onScreen(), model.thread];
  const warning =
    `This starts from an earlier point of the thread. On the new branch, ${shown.next.join(", ")} and the ` +
    "nodes after it run again, and repeat their effects, such as payments, mail and model calls.";
  open(
    () => html`
      <${Dialog}
        title="Run again from #${numberOf(shown)}?"
        submit=${() => proceed(seen, options)}
        buttons=${html`<button class="primary">Run again</button>`}
      >
        <p>${warning}</p>
      <//>
    `,
  );
}

export function confirmDelete() {
  const seen = onScreen();
  open(
    () => html`
      <${Dialog}
        title="Delete this thread?"
        submit=${() => deleteThread(seen)}
        buttons=${html`<button class="danger">Delete</button>`}
      >
        <p>Its state and all its history will be gone for good.</p>
      <//>
    `,
  );
}

function TranscriptDialog({ text }) {
  const [box, [isCopied, setCopied]] = [useRef(), useState(false)];
  const copy = () => {
    box.current.select();
    // Unlike the clipboard API, this also works on a page that is not served over TLS.
    setCopied(document.execCommand("copy"));
  };
  const button = html`<button type="button" class="primary" autofocus onClick=${copy}>
    ${isCopied ? "Copied" : "Copy"}
  </button>`;
  return html`
    <${Dialog} title="Transcript" buttons=${button}>
      <textarea ref=${box} class="code transcript" readonly aria-label="Transcript" value=${text} />
      <p class="hint">This is the thread's current branch, as a snapshot test would have it.</p>
    <//>
  `;
}

export async function showTranscript() {
  const text = await transcript(onScreen());
  open(() => html`<${TranscriptDialog} text=${text} />`);
}

export function TokenDialog() {
  const input = useRef();
  const [wasRefused] = useState(hasToken);
  const submit = async () => {
    const [token, wrong] = [input.current.value.trim(), new Error("That token is wrong.")];
    if (!/^[ -~]+$/.test(token)) throw wrong;
    setToken(token);
    await call("POST", "assistants/count", {}).catch((error) => {
      throw [401, 403].includes(error.status) ? wrong : error;
    });
    await Promise.all([refresh(), refreshList()]);
    changed({ needsToken: false });
  };
  return html`
    <${Dialog}
      title="This server needs a token"
      isNeeded
      submit=${submit}
      buttons=${html`<button class="primary">Connect</button>`}
    >
      ${wasRefused && html`<p>The server refuses the token that this tab had.</p>`}
      <label><span>Token</span><input ref=${input} type="password" required autocomplete="off" /></label>
    <//>
  `;
}

const OTHER_KEYS = [
  ["↑ ↓", "Move in a list"],
  ["Enter", "Open a row, set a node's breakpoint or send a message"],
  ["Ctrl+Enter", "Submit a form"],
  ["Esc", "Leave a box, or cancel a form"],
];

export function showKeys(commands) {
  const keys = [...Object.entries(commands).map(([key, { name }]) => [key, name]), ...OTHER_KEYS];
  const row = ([key, meaning]) =>
    html`<dt><kbd>${key}</kbd></dt>
      <dd>${meaning}</dd>`;
  open(() => html`<${Dialog} title="Keys"><dl class="keys">${keys.map(row)}</dl><//>`);
}
