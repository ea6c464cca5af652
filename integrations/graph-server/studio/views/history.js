// One page of the thread's checkpoints, newest at the top, with a way to any checkpoint and any branch.
import { count, moment } from "../format.js";
import { go, link } from "../model/address.js";
import { branchOf, branches, leadsTo } from "../model/branches.js";
import { model } from "../model/model.js";
import { HISTORY_PAGE, turnHistory } from "../model/sync.js";
import { isBusy, isInPast, numberOf } from "../model/thread.js";
import { Panel, arrowKeys, classes, empty, html, reveal, useLayoutEffect, useMemo, useRef } from "./ui.js";

const COLOURS = 5;
const SOURCES = { update: "Edit", fork: "Branch" };

/** The checkpoint at which the thread rests is not named in the address, so that the page follows the thread. */
const at = (number) => ({ checkpoint: number === numberOf(model.thread.head) && !isBusy() ? null : number });

function title(state) {
  if (numberOf(state) === 0) return "Start";
  return SOURCES[state.metadata.source] ?? ([...new Set(state.metadata.nodes)].join(", ") || "Input");
}

function rows(all) {
  const { history, head, shown } = model.thread;
  const isOnWay = leadsTo(all, branchOf(all, numberOf(shown)));
  const tabStop = history.find((state) => numberOf(state) === numberOf(shown)) ?? history[0];
  return history.flatMap((state) => {
    const number = numberOf(state);
    const branch = branchOf(all, number);
    const forks = all.filter(({ parent }) => parent === number).length;
    const heading =
      all.length > 1 &&
      (number === branch.last || state === history[0]) &&
      html` <h3 key=${`branch ${branch.number}`} class="branch lane-${(branch.number - 1) % COLOURS}">
        Branch ${branch.number}
        ${branch.parent !== null && html`<a tabindex="-1" href=${link(at(branch.parent))}>from #${branch.parent}</a>`}
      </h3>`;
    const row = html` <a
      key=${number}
      class=${classes("row", `lane-${(branch.number - 1) % COLOURS}`, !isOnWay(number) && "aside")}
      href=${link(at(number))}
      title=${moment(state.created_at)}
      data-checkpoint=${number}
      tabindex=${state === tabStop ? 0 : -1}
      aria-current=${number === numberOf(shown)}
    >
      <span class="line">
        <span class="title">${title(state)}</span>
        ${number === numberOf(head) && html`<span class="tag accent">head</span>`}
        ${forks > 0 && html`<span class="tag">${count(forks, "fork")}</span>`}
        <span class="time">#${number}</span>
      </span>
      <span class="detail">→ ${state.next.join(", ").replace("__start__", "input") || "END"}</span>
    </a>`;
    return heading ? [heading, row] : [row];
  });
}

function jump(event) {
  event.preventDefault();
  go(at(event.target.elements.checkpoint.valueAsNumber));
  event.target.reset();
}

function branchChoice(all) {
  const option = ({ number, last }) => html`
    <option value=${last}>${`Branch ${number}, up to #${last}`}</option>
  `;
  return html`
    <select
      class="branches"
      aria-label="Branch"
      value=${branchOf(all, numberOf(model.thread.shown)).last}
      onChange=${(event) => go(at(Number(event.target.value)))}
    >
      ${all.map(option).reverse()}
    </select>
  `;
}

export function History() {
  const { history = [], forks, head, shown, historyRead: top = null } = model.thread ?? {};
  const [list, hasRows] = [useRef(), history.length > 0];
  const [choice, drawn] = useMemo(() => {
    if (!hasRows)
      return [
        null,
        empty("Every step leaves a checkpoint here. Open one to read it, edit it or branch from it."),
      ];
    const all = branches(forks, Math.max(numberOf(head), numberOf(shown), numberOf(history[0])));
    return [all.length > 1 && branchChoice(all), rows(all)];
  }, [model.thread?.history, forks, head, shown, isBusy(), location.hash]);
  useLayoutEffect(() => {
    const current = list.current.querySelector("[aria-current=true]");
    if (current) reveal(list.current, current);
    else list.current.scrollTop = 0;
  }, [model.thread, isInPast() && numberOf(shown), top, model.panel]);

  const hasNewer = top !== null;
  const hasOlder = history.length === HISTORY_PAGE && numberOf(history.at(-1)) > 1;
  const tools =
    hasRows &&
    html` <form onSubmit=${jump}>
      <input
        name="checkpoint"
        type="number"
        required
        min="1"
        max=${numberOf(head)}
        aria-label="Go to checkpoint"
        placeholder="Go to #"
      />
    </form>`;
  return html`
    <${Panel} name="history" title="History" tools=${tools}>
      ${choice}
      <div ref=${list} class="scroll" onKeyDown=${arrowKeys}>${drawn}</div>
      <footer class="pager" hidden=${!hasNewer && !hasOlder}>
        <button
          class="small"
          aria-label="Newer checkpoints"
          aria-disabled=${!hasNewer}
          onClick=${() => hasNewer && turnHistory(top + HISTORY_PAGE)}
        >
          Newer
        </button>
        <button
          class="small"
          aria-label="Older checkpoints"
          aria-disabled=${!hasOlder}
          onClick=${() => hasOlder && turnHistory(numberOf(history.at(-1)) - 1)}
        >
          Older
        </button>
      </footer>
    <//>
  `;
}
