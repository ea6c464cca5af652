// The thread's open questions, its sleeps and its failure. The buttons follow the type of the answer.
import { isRecord, moment } from "../format.js";
import { answer } from "../model/actions.js";
import { model } from "../model/model.js";
import { blank, caseName, finish, fits, simplify, tagOf, wrapperOf } from "../model/schema.js";
import { failure, isIdle, isStepping, onScreen, pauses } from "../model/thread.js";
import { Approval, isApproval } from "./approval.js";
import { Inputs } from "./inputs.js";
import { Form, classes, draft, html, once, useFocusWithin } from "./ui.js";
import { show } from "./value.js";

/** The ways to answer: a `value`, or the `schema` of what to fill in and how to `wrap` it. */
function choices(root = {}) {
  const schema = simplify(root, root);
  if (schema.type === "boolean")
    return [
      { label: "Approve", value: true },
      { label: "Deny", value: false },
    ];
  const isEnum = !schema.isOptional && schema.cases?.every((each) => each.const || each.properties);
  if (!isEnum) return [{ label: "Answer", schema: root }];
  return schema.cases.map((variant) => {
    const [label, wrapper] = [caseName(variant), wrapperOf(variant)];
    if (wrapper)
      return { label, schema: variant.properties[wrapper], wrap: (value) => ({ [wrapper]: value }) };
    const isBare = "const" in variant || (tagOf(variant) && Object.keys(variant.properties).length === 1);
    return isBare ? { label, value: blank(variant, root) } : { label, schema: variant };
  });
}

/** A variant named `Edit` starts from the part of the question that is being edited. */
function start({ value: asked, response_schema: root }, { label, schema }) {
  const [empty, simple] = [blank(schema, root), simplify(schema, root)];
  if (label !== "Edit") return empty === null && label === "Answer" && !simple.isOptional ? "" : empty;
  const texts = isRecord(asked) ? Object.values(asked).filter((each) => typeof each === "string") : [];
  const longest = texts.sort((a, b) => b.length - a.length)[0] ?? asked;
  const original = (part, candidates, otherwise) =>
    candidates.find((each) => fits(simplify(part, root), each)) ?? otherwise;
  if (!simple.properties) return simple.cases ? asked : original(schema, [asked, longest], empty);
  const field = ([name, part]) => [name, original(part, [asked?.[name], longest], empty[name])];
  return Object.fromEntries(Object.entries(simple.properties).map(field));
}

function Replies({ question, send, place }) {
  const all = choices(question.response_schema);
  const [filling, setFilling] = draft([...place, "reply"]);
  const isOnly = all.length === 1 && Boolean(all[0].schema);
  const { index, value } = filling ?? (isOnly ? { index: 0, value: start(question, all[0]) } : {});
  const chosen = all[index];
  const pick = (choice, index) =>
    choice.schema ? setFilling({ index, value: start(question, choice) }) : send(choice.value);
  const button = (choice, index) => html`
    <button
      class=${classes(index === 0 && "primary")}
      aria-disabled=${!isIdle()}
      onClick=${once(() => pick(choice, index))}
    >
      ${choice.label}${choice.schema && "…"}
    </button>
  `;
  const form = () => html`
    <${Form}
      submit=${() => send(chosen.wrap ? chosen.wrap(finish(value)) : finish(value))}
      cancel=${isOnly ? null : () => setFilling()}
    >
      <${Inputs}
        schema=${chosen.schema}
        root=${question.response_schema}
        value=${value}
        set=${(value) => setFilling({ index, value })}
        name=${simplify(chosen.schema, question.response_schema).properties ? undefined : chosen.label}
      />
      <div class="buttons">
        <button class="primary" aria-disabled=${!isIdle()}>Send</button>
        ${!isOnly && html`<button type="button" onClick=${() => setFilling()}>Cancel</button>`}
      </div>
    <//>
  `;
  return html`<div ref=${useFocusWithin(Boolean(chosen))}>
    ${chosen ? form() : html`<div class="buttons">${all.map(button)}</div>`}
  </div>`;
}

function Card({ question }) {
  const { id, node, value, due, sleep } = question;
  const place = ["question", model.thread.id, id, value];
  const [step = isStepping(), setStep] = draft([...place, "step"]);
  const seen = onScreen();
  const send = (reply) => answer(seen, id, reply, { step });
  if (sleep)
    return html`
      <section class="card calm">
        <h3>${node} sleeps until ${moment(due)}</h3>
        <div class="buttons"><button onClick=${once(() => send(null))}>Wake now</button></div>
      </section>
    `;
  return html`
    <section class="card" aria-label="Question from ${node}">
      <h3>${isApproval(value) ? "Approval needed" : `${node} asks`}</h3>
      ${
        isApproval(value)
          ? html`<${Approval} request=${value} send=${send} place=${place} />`
          : html`<div>${show(value)}</div>
              <${Replies} question=${question} send=${send} place=${place} />`
      }
      ${due && html`<p class="hint">It takes its default answer at ${moment(due)}.</p>`}
      ${
        isStepping() &&
        html` <label class="check"
          ><input type="checkbox" checked=${step} onChange=${({ target }) => setStep(target.checked)} />Pause
          after this step</label
        >`
      }
    </section>
  `;
}

export const Questions = () => html`
  <div id="questions">
    ${
      failure() &&
      html`<section class="card failure" role="alert">
        <h3>The run failed</h3>
        <p class="text">${failure()}</p>
      </section>`
    }
    ${pauses().map((question) => html`<${Card} key=${`${model.thread.id} ${question.id}`} question=${question} />`)}
  </div>
`;
