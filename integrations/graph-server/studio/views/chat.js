// The conversation: what is stored, and then what the run is streaming.
import { tokens } from "../format.js";
import { unstoredMessages } from "../model/feed.js";
import { addUsage, merge, readMessage, withResults } from "../model/messages.js";
import { model } from "../model/model.js";
import { activeFeed, isBusy, isInPast, levels, questions } from "../model/thread.js";
import { Composer } from "./composer.js";
import { Markdown, outsideLink } from "./markdown.js";
import { Questions } from "./questions.js";
import { Panel, classes, empty, html, useEnd, useMemo, useState } from "./ui.js";
import { show } from "./value.js";

const PAGE = 100;
const SPEAKERS = { user: "User", assistant: "Assistant", system: "System", tool: "Tool" };

/** A file that has only an address is never fetched, since that would tell its host who is reading. */
function file({ url, type }) {
  if (/^data:image\/(png|jpeg|gif|webp);/.test(url)) return html`<img src=${url} alt="An attached image" />`;
  if (url.startsWith("data:application/pdf;"))
    return html`<a href=${url} download="file.pdf">Save the PDF</a>`;
  return html`<p>${outsideLink(url, url.startsWith("data:") ? type : `${type}: ${url}`)}</p>`;
}

function outcome(result) {
  if (result) return result.isError ? ["failed", "error"] : ["done", "done"];
  if (isBusy() && !isInPast()) return ["running", "running"];
  return questions().length > 0 ? ["paused", "waiting"] : ["", "no result"];
}

function call({ name, args, result }) {
  const [tone, word] = outcome(result);
  return html`
    <div class="call">
      <div class="line"><code class="tool">${name}</code><span class="tag ${tone}">${word}</span></div>
      <div>${show(args)}</div>
      ${result && html`<div class=${classes("result", result.isError && "problem")}>${show(result.text)}${result.files.map(file)}</div>`}
    </div>
  `;
}

const message = ({ role, name, text, files, calls, usage, isCutOff }, key) => html`
  <article key=${key} class="message ${role}">
    <header class="line">
      <span class="title">${name ?? SPEAKERS[role]}</span>
      ${isCutOff && html`<span class="tag amber">cut off</span>`}
      ${usage && html`<span class="detail" title="Tokens">${tokens(usage)}</span>`}
    </header>
    ${text && (role === "assistant" ? html`<${Markdown} text=${text} />` : html`<p class="text">${text}</p>`)}
    ${files.map(file)} ${calls.map(call)}
  </article>
`;

/** A subgraph that is under way may have added messages that its parent does not have yet. */
const storedMessages = (state, field) =>
  levels(state)
    .map(({ state }) => state.values[field])
    .filter(Array.isArray)
    .map((list) => list.filter((each) => each?.content !== undefined).map(readMessage))
    .reduce(merge, []);

export function Chat({ field }) {
  const shown = model.thread?.shown;
  const [most, setMost] = useState(PAGE);
  const stored = useMemo(() => storedMessages(shown, field), [shown, field]);
  const feed = !isInPast() && activeFeed();
  const all = feed ? merge(stored, unstoredMessages(feed)) : stored;
  const usage = all.reduce((sum, each) => addUsage(sum, each.usage), null);
  const messages = withResults(all);
  const hidden = Math.max(0, messages.length - most);
  const list = useEnd(model.thread);
  const toEnd = () => (list.current.scrollTop = list.current.scrollHeight);
  return html`
    <${Panel}
      name="chat"
      title="Conversation"
      tools=${usage && html`<span class="detail">Tokens: ${tokens(usage)}</span>`}
    >
      <div ref=${list} class="scroll" tabindex="0" role="log" aria-busy=${isBusy()}>
        ${hidden > 0 && html`<button class="quiet" onClick=${() => setMost(most + PAGE)}>Show earlier</button>`}
        ${messages.slice(hidden).map((each, index) => message(each, hidden + index))}
        ${!model.thread && empty(`Say something to start a thread of ${model.graph.id}.`)}
        <${Questions} />
      </div>
      <${Composer} field=${field} onSend=${toEnd} />
    <//>
  `;
}
