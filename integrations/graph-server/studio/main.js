// Starts the page. Each view subscribes to the model when it is imported.
import "./activity.js";
import "./fields.js";
import "./graph.js";
import "./history.js";
import "./questions.js";
import "./threads.js";
import "./toolbar.js";
import { attempt, load, poll } from "./actions.js";
import { askForToken } from "./dialogs.js";
import { byId, draw, h } from "./dom.js";
import { changed, model, onChange } from "./model.js";

const POLL_MS = 2500;

onChange(() => {
  if (model.notice?.status === 401) {
    model.notice = null;
    askForToken();
  }
  const message = model.notice?.message;
  const dismiss = h("button", { class: "small", onclick: () => changed({ notice: null }) }, "Dismiss");
  draw(byId("notice"), [message], () => message && [h("span", {}, message), dismiss]);
});

addEventListener("hashchange", attempt(load));
await attempt(load)();
// A server with very many threads is slow to list them, so it is asked less often.
for (let took = 0; ;) {
  await new Promise((resolve) => setTimeout(resolve, Math.max(POLL_MS, 10 * took)));
  const start = performance.now();
  if (!document.hidden) await attempt(poll)();
  took = Math.min(performance.now() - start, 3000);
}
