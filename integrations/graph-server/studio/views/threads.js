// The list of threads, and its search.
import { ago, brief, shorten } from "../format.js";
import { go, link, place } from "../model/address.js";
import { isAsleep, newerThreads, olderThreads, pausesOf } from "../model/listing.js";
import { changed, model } from "../model/model.js";
import { COMMANDS } from "./commands.js";
import { Panel, arrowKeys, attempt, empty, html, useEffect, useMemo, useState } from "./ui.js";

const WORDS = { idle: "idle", busy: "running", interrupted: "paused", error: "failed" };

function row(thread, isTabStop) {
  const { thread_id, metadata, status, updated_at } = thread;
  const title = typeof metadata.title === "string" ? metadata.title : thread_id;
  const question = pausesOf(thread).find(({ sleep }) => !sleep);
  const word = status === "interrupted" && isAsleep(thread) ? "sleeping" : WORDS[status];
  const { all, waiting, graph, assistant } = place();
  const target = { graph: metadata.graph_id ?? graph, thread: thread_id, checkpoint: null };
  const calls = question?.value?.action_requests;
  const asked = Array.isArray(calls) ? calls.map((call) => call?.name) : question?.value;
  return html`
    <a
      key=${thread_id}
      class="row"
      title=${title}
      tabindex=${isTabStop ? 0 : -1}
      href=${link({ ...target, assistant: target.graph === graph && assistant })}
      aria-current=${thread_id === model.thread?.id}
      onClick=${() => changed({ panel: "main" })}
    >
      <span class="title">${title}</span>
      <span class="detail">
        <span
          class="dot ${word}"
        />${[word, (all || waiting) && metadata.graph_id, ago(updated_at)].filter(Boolean).join(" · ")}
      </span>
      ${question && html`<span class="detail">${question.node} asks: ${shorten(brief(asked), 200)}</span>`}
    </a>
  `;
}

function Search() {
  const { text = "", waiting, all, status = "", from = "", to = "" } = place();
  const [typed, setTyped] = useState(text);
  useEffect(() => setTyped(text), [text]);
  const set = (name) => (event) => go({ [name]: event.target.value }, { replace: true });
  const onSubmit = (event) => {
    event.preventDefault();
    go({ text: typed.trim() });
  };
  const onInput = ({ target }) => {
    setTyped(target.value);
    if (target.value === "") go({ text: null });
  };
  const active = [all, status, from, to].filter(Boolean).length;
  return html`
    <div class="search">
      <div class="segments" role="group" aria-label="Threads to list">
        <button aria-pressed=${!waiting} onClick=${() => go({ waiting: null })}>Recent</button>
        <button aria-pressed=${Boolean(waiting)} onClick=${() => go({ waiting: 1 })}>Waiting</button>
      </div>
      <form role="search" onSubmit=${onSubmit}>
        <input
          id="search"
          type="search"
          aria-label="Search threads"
          placeholder="Id or text, then Enter"
          value=${typed}
          onInput=${onInput}
        />
      </form>
      <details hidden=${Boolean(waiting)}>
        <summary>Filters${active > 0 && ` (${active})`}</summary>
        <div class="filters">
          <span>Graphs</span>
          <select aria-label="Graphs to search" value=${all ?? ""} onChange=${set("all")}>
            <option value="">This graph</option>
            <option value="1">All graphs</option>
          </select>
          <span>Status</span>
          <select aria-label="Status" value=${status} onChange=${set("status")}>
            <option value="">any</option>
            ${Object.entries(WORDS).map(([value, word]) => html`<option value=${value}>${word}</option>`)}
          </select>
          <span>From</span>
          <input
            type="date"
            aria-label="Updated from"
            max="9998-12-31"
            value=${from}
            onChange=${set("from")}
          />
          <span>To</span>
          <input type="date" aria-label="Updated to" max="9998-12-31" value=${to} onChange=${set("to")} />
        </div>
      </details>
    </div>
  `;
}

function rows() {
  if (!model.list) return empty("Searching…");
  const { threads } = model.list;
  const { waiting, text, status, from, to } = place();
  if (threads.length === 0 && waiting && !text) return empty("No thread waits for a person.");
  if (threads.length === 0)
    return empty(text || status || from || to ? "No thread matches." : "No threads yet.");
  const current = threads.find(({ thread_id }) => thread_id === model.thread?.id) ?? threads[0];
  return threads.map((thread) => row(thread, thread === current));
}

export function Threads() {
  const { list } = model;
  // A redraw would wipe a date that is half typed.
  const search = useMemo(() => html`<${Search} />`, [location.hash]);
  const create = html`<button
    class="small"
    aria-keyshortcuts="n"
    disabled=${!model.graph}
    onClick=${attempt(COMMANDS.n.run)}
  >
    New thread
  </button>`;
  return html`
    <${Panel} name="threads" title="Threads" tools=${create}>
      ${search}
      <div class="scroll" onKeyDown=${arrowKeys}>${useMemo(rows, [list, location.hash])}</div>
      <footer class="pager" hidden=${list && !list.hasNewer && !list.next}>
        <button
          class="small"
          aria-label="Newer threads"
          aria-disabled=${!list?.hasNewer}
          onClick=${() => list?.hasNewer && newerThreads()}
        >
          Newer
        </button>
        <button
          class="small"
          aria-label="Older threads"
          aria-disabled=${!list?.next}
          onClick=${() => list?.next && olderThreads()}
        >
          Older
        </button>
      </footer>
    <//>
  `;
}
