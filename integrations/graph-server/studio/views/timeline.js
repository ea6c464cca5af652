// The thread's latest runs, each with its tasks' durations, attempts, tokens and errors.
import { brief, count, duration, moment, shorten, tokens } from "../format.js";
import { model } from "../model/model.js";
import { showRun } from "../model/sync.js";
import { isOpen } from "../model/thread.js";
import { COMMANDS, isEnabled } from "./commands.js";
import { Panel, attempt, empty, html, useEnd, useMemo } from "./ui.js";

const WORDS = { pending: "queued", success: "ended", error: "failed", interrupted: "stopped" };
const LONGEST_EVENT = 500;

const events = (all) =>
  all.map((event) => html`<code class="event">${shorten(JSON.stringify(event), LONGEST_EVENT)}</code>`);

const said = ({ text, calls }) =>
  [text, ...calls.map(({ name, args }) => `${name}(${brief(args)})`)].filter(Boolean).join("\n");

function task(entry, status, ms, span) {
  const { id, node, label, attempt, usage, start, messages, failures } = entry;
  const bar = { left: `${(100 * start) / span}%`, width: `${(100 * ms) / span}%` };
  return html`
    <article key=${id} class=${status}>
      <div class="task">
        <span class="line">
          <span class="dot ${status}" />
          <span class="title">${node.replaceAll(":", " › ")}</span>
          ${label && html`<span class="detail label" title=${label}>${label}</span>`}
          ${attempt > 1 && html`<span class="tag amber">attempt ${attempt}</span>`}
          ${usage && html`<span class="tag" title="Tokens">${tokens(usage)}</span>`}
          ${status !== "done" && html`<span class="tag ${status}">${status}</span>`}
        </span>
        <span class="track"><span class="bar" style=${bar} /></span>
        <span class="time">${status !== "stopped" && duration(ms)}</span>
      </div>
      ${failures.map((failure) => html`<p class="problem">${failure}</p>`)}
      ${[...messages.values()].map((message) => html`<details key=${message.id} class="tokens" open=${status === "running"}><summary>${said(message)}</summary></details>`)}
      ${events(entry.events)}
    </article>
  `;
}

function tasks(run, feed) {
  const all = [...feed.tasks.values()];
  const statusOf = ({ status }) => (status === "running" && !isOpen(run) ? "stopped" : status);
  const elapsed = (entry) =>
    statusOf(entry) === "running" ? performance.now() - entry.seen : (entry.ms ?? 0);
  const span = Math.max(1, ...all.map((entry) => entry.start + elapsed(entry)));
  const isTold = all.some(({ failures }) => failures.some((each) => run.error?.message.includes(each)));
  return html`
    ${feed.hasGap && html`<p class="hint">The server does not have all of this run's events.</p>`}
    ${feed.dropped > 0 && html`<p class="hint">${count(feed.dropped, "earlier task")} left out.</p>`}
    ${all.map((entry) => task(entry, statusOf(entry), elapsed(entry), span))} ${events(feed.events)}
    ${run.error && !isTold && html`<p class="problem">${run.error.message}</p>`}
  `;
}

function section(run, feed) {
  const about = [moment(run.created_at), WORDS[run.status] ?? run.status, feed?.usage && tokens(feed.usage)];
  return html`
    <section class="run">
      <h3 class="line">
        <span class="detail">${about.filter(Boolean).join(" · ")}</span>
        ${!feed && html`<button class="small quiet" onClick=${() => showRun(run)}>Show tasks</button>`}
      </h3>
      ${feed && tasks(run, feed)}
    </section>
  `;
}

/** A run that has ended is drawn again only when more of its events arrive. */
function Run({ run }) {
  const feed = model.thread.feeds.get(run.run_id);
  return useMemo(() => section(run, feed), [isOpen(run) && performance.now(), feed?.lastId, feed?.hasGap]);
}

export function Timeline() {
  const runs = model.thread?.runs ?? [];
  const tools = html`<button
    class="small quiet"
    aria-keyshortcuts="y"
    disabled=${!isEnabled(COMMANDS.y)}
    onClick=${attempt(COMMANDS.y.run)}
  >
    Transcript
  </button>`;
  return html`
    <${Panel} name="timeline" title="Timeline" tools=${tools}>
      <div ref=${useEnd(model.thread)} class="scroll" tabindex="0">
        ${runs.length > 0 ? runs.toReversed().map((run) => html`<${Run} key=${run.run_id} run=${run} />`) : empty("Each task's duration, attempts and tokens appear here.")}
      </div>
    <//>
  `;
}
