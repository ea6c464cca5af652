// The question that puts tool calls before a person, in the form of LangChain's `HITLRequest`.
import { finish, schemaOf } from "../model/schema.js";
import { isIdle } from "../model/thread.js";
import { Inputs } from "./inputs.js";
import { Form, draft, html, once, useFocusWithin } from "./ui.js";
import { show } from "./value.js";

export const isApproval = (value) =>
  Array.isArray(value?.review_configs) &&
  value.action_requests?.length > 0 &&
  value.action_requests.every?.((call) => typeof call?.name === "string");

function Call({ call: { name, args }, allowed, decision, decide, place }) {
  const [edited, setEdited] = draft([...place, "arguments"]);
  const [reason = "", setReason] = draft([...place, "reason"]);
  const button = (type, label, action, style) =>
    allowed.includes(type) &&
    html` <button
      class=${style}
      aria-pressed=${decision && decision.type === type}
      aria-disabled=${!isIdle()}
      onClick=${once(action)}
    >
      ${label}
    </button>`;
  const editor = () => html`
    <${Form}
      submit=${() => decide({ type: "edit", edited_action: { name, args: finish(edited) } })}
      cancel=${cancel}
    >
      <${Inputs} schema=${schemaOf(args)} value=${edited} set=${change} />
      <div class="buttons">
        <button class="primary" aria-pressed=${decision && true}>Approve as edited</button>
        <button type="button" onClick=${cancel}>Cancel</button>
      </div>
    <//>
  `;
  // A decision that waits for those on other calls must not outlast the arguments that it was made on.
  function change(next) {
    setEdited(next);
    decide(undefined);
  }
  const cancel = () => change(undefined);
  const reject = (message) => decide({ type: "reject", message: message || undefined });
  const explain = ({ target }) => {
    setReason(target.value);
    if (decision?.type === "reject") reject(target.value);
  };
  const menu = () => html`
    <div>${show(args)}</div>
    <div class="buttons">
      ${button("approve", "Approve", () => decide({ type: "approve" }), "primary")}
      ${button("edit", "Edit…", () => change(args))}
      ${button("reject", "Reject", () => reject(reason), "danger")}
    </div>
    ${
      allowed.includes("reject") &&
      html` <input
        aria-label="Reason"
        placeholder="Your reason, if you reject it"
        value=${reason}
        onInput=${explain}
      />`
    }
  `;
  return html`
    <div
      ref=${useFocusWithin(edited !== undefined)}
      class="request"
      role="group"
      aria-label="Call of ${name}"
    >
      <code class="tool">${name}</code>
      ${edited === undefined ? menu() : editor()}
    </div>
  `;
}

/** The answer is sent once every call has a decision. */
export function Approval({ request: { action_requests: calls, review_configs: configs }, send, place }) {
  const [decisions = calls.map(() => undefined), setDecisions] = draft([...place, "decisions"]);
  const decide = (index) => (decision) => {
    const made = decisions.with(index, decision);
    const isWhole = made.every(Boolean);
    setDecisions(isWhole ? undefined : made);
    return isWhole && send({ decisions: made });
  };
  const allowed = ({ name }) =>
    configs.find((each) => each?.action_name === name)?.allowed_decisions ?? ["approve", "reject"];
  return html`
    ${calls.map(
      (call, index) =>
        html` <${Call}
          call=${call}
          allowed=${allowed(call)}
          decision=${decisions[index]}
          decide=${decide(index)}
          place=${[...place, index]}
        />`,
    )}
    ${calls.length > 1 && html`<p class="hint">${decisions.filter(Boolean).length} of ${calls.length} decided. Nothing runs until all are.</p>`}
  `;
}
