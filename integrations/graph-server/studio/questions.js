// The thread's open questions. The buttons follow the type of the answer, where it is known.
import { answer } from "./actions.js";
import { byId, focusKey, form, h } from "./dom.js";
import { fromText, isRecord, toText } from "./format.js";
import { model, onChange, questions } from "./model.js";
import { show } from "./value.js";

const container = byId("questions");
/** Cards last while their questions do, so a refused answer is still there to correct. */
const cards = new Map();

const titled = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

/** The ways to answer: a `value`, or the `schema` of what to type and how to `wrap` it. */
function choices(schema = {}) {
  if (schema.type === "boolean") {
    return [
      { label: "Approve", value: true },
      { label: "Deny", value: false },
    ];
  }
  if (!schema.oneOf) return [{ label: "Answer", schema, wrap: (value) => value }];
  return schema.oneOf.map((variant) => {
    if ("const" in variant) return { label: titled(variant.const), value: variant.const };
    const [[name, inner]] = Object.entries(variant.properties);
    return { label: titled(name), schema: inner, wrap: (value) => ({ [name]: value }) };
  });
}

/** What an edit starts from: the part of the question that is being edited. */
function original(question, name, isText) {
  const { value } = question;
  if (!isRecord(value)) return value;
  if (name in value) return value[name];
  if (!isText) return value;
  const texts = Object.values(value).filter((each) => typeof each === "string");
  return texts.sort((a, b) => b.length - a.length)[0] ?? "";
}

function editor(question, { label, schema, wrap }, cancel) {
  const parts = Object.entries(schema.properties ?? { [label]: schema }).map(([name, { type }]) => {
    const isText = type === "string";
    const start = label === "Edit" ? original(question, name, isText) : undefined;
    const text = start === undefined ? "" : isText ? toText(start) : JSON.stringify(start, null, 2);
    const input = h(
      "textarea",
      {
        "aria-label": name,
        "data-key": "answer",
        class: !isText && "code",
        placeholder: isText ? name : `${name}, as JSON`,
      },
      text,
    );
    return { input, read: () => [name, fromText(input.value, isText, name)] };
  });
  const submit = () => {
    const entries = parts.map(({ read }) => read());
    return answer(question.id, wrap(schema.properties ? Object.fromEntries(entries) : entries[0][1]));
  };
  const buttons = [
    h("button", { class: "primary" }, "Send"),
    cancel && h("button", { type: "button", onclick: cancel }, "Cancel"),
  ];
  const onkeydown = (event) => event.key === "Escape" && cancel?.();
  return form(
    { onkeydown },
    submit,
    parts.map(({ input }) => input),
    h("div", { class: "buttons" }, buttons),
  );
}

function replies(question) {
  const all = choices(question.response_schema);
  if (all.length === 1 && all[0].schema) return editor(question, all[0]);
  const pick = (submitter) => {
    const choice = all[submitter?.value];
    if (!choice?.schema) return choice && answer(question.id, choice.value);
    const opened = editor(question, choice, () => {
      opened.replaceWith(menu);
      submitter.focus();
    });
    menu.replaceWith(opened);
    focusKey(opened, "answer");
  };
  const button = ({ label, schema }, index) =>
    h("button", { value: index, class: index === 0 && "primary" }, label, schema && "…");
  const menu = form({}, pick, h("div", { class: "buttons" }, all.map(button)));
  return menu;
}

const card = (question) =>
  h(
    "section",
    { class: "card", "aria-label": `Question from ${question.node}` },
    h("h3", {}, `${question.node} asks`),
    show(question.value),
    replies(question),
  );

onChange(() => {
  const key = (question) => JSON.stringify([model.threadId, question]);
  const open = model.head?.interrupts ?? [];
  for (const [known, element] of cards) {
    if (open.some((question) => key(question) === known)) continue;
    element.remove();
    cards.delete(known);
  }
  for (const question of open) {
    if (!cards.has(key(question))) cards.set(key(question), container.appendChild(card(question)));
  }
  container.hidden = questions().length === 0;
});
