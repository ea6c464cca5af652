// The modal forms: a run's input, the token, deleting a thread, and the list of keys.
import { deleteThread, load, sendInput, startThread } from "./actions.js";
import { setToken } from "./api.js";
import { byId, form, h } from "./dom.js";
import { fromText } from "./format.js";
import { fieldNames, model } from "./model.js";

const dialog = byId("dialog");

function open(title, submit, content, buttons) {
  const finish = async (submitter) => {
    await submit(submitter);
    dialog.close();
  };
  const close = h(
    "button",
    { type: "button", class: "quiet", onclick: () => dialog.close() },
    buttons ? "Cancel" : "Close",
  );
  dialog.replaceChildren(
    form(
      {},
      finish,
      h("h2", { id: "dialog-title" }, title),
      content,
      h("div", { class: "buttons" }, buttons, close),
    ),
  );
  dialog.showModal();
}

function inputForm(title, send) {
  const fields = fieldNames().map((name) => {
    const schema = model.schema.properties[name];
    const isText = schema.type === "string";
    const input = h("textarea", {
      name,
      rows: 1,
      class: !isText && "code",
      placeholder: isText ? null : JSON.stringify(schema.default),
    });
    const label = h(
      "label",
      {},
      h("span", {}, name, !isText && h("span", { class: "hint", "aria-hidden": "true" }, "JSON")),
      input,
    );
    return { name, isText, input, label };
  });
  const submit = (submitter) => {
    const filled = fields.filter(({ input }) => input.value !== "");
    const values = filled.map(({ name, isText, input }) => [name, fromText(input.value, isText, name)]);
    return send(Object.fromEntries(values), { step: submitter?.value === "step" });
  };
  const [first, ...others] = fields.map(({ label }) => label);
  const pauses =
    model.breakpoints.length > 0
      ? `Pauses before ${model.breakpoints.join(", ")}.`
      : "Click a node in the drawing to pause before it.";
  open(
    title,
    submit,
    [
      first,
      others.length > 0 && h("details", {}, h("summary", {}, "Other fields"), others),
      h("p", { class: "hint" }, pauses),
    ],
    [h("button", { class: "primary" }, "Start"), h("button", { value: "step" }, "Take one step")],
  );
}

export const newThread = () => model.graphId && inputForm(`New ${model.graphId} thread`, startThread);
export const newInput = () => inputForm("Run this thread with new input", sendInput);

export const confirmDelete = () =>
  open(
    "Delete this thread?",
    deleteThread,
    h("p", {}, "Its state and all its history will be gone for good."),
    h("button", { class: "danger" }, "Delete"),
  );

export function askForToken() {
  if (dialog.open) return;
  const input = h("input", { type: "password", required: true, autocomplete: "off" });
  const submit = () => {
    setToken(input.value.trim());
    return load();
  };
  open(
    "This server needs a token",
    submit,
    h("label", {}, h("span", {}, "Token"), input),
    h("button", { class: "primary" }, "Connect"),
  );
}

export function showKeys(keys) {
  const rows = keys.map(([key, meaning]) => [h("dt", {}, h("kbd", {}, key)), h("dd", {}, meaning)]);
  open("Keys", () => {}, h("dl", { class: "keys" }, rows));
}
