// The state on show, field by field, with what its step changed and an editor for each.
import { attempt, edit, openCheckpoint } from "./actions.js";
import { byId, draw, empty, focusKey, form, h, icon } from "./dom.js";
import { fromText, same, toText } from "./format.js";
import { changed, checkpointId, fieldNames, isBusy, levels, model, onChange } from "./model.js";
import { hasGrown, show } from "./value.js";

const container = byId("fields");
/** The open editor. It outlives redraws, so nothing typed is lost. */
let editor = null;
/** The key of the element to focus once it is drawn. */
let focusNext = null;

function closeEditor(name) {
  editor = null;
  focusNext = `edit ${name}`;
  changed();
}

function openEditor(name, value) {
  const input = h(
    "textarea",
    { "aria-label": name, "data-key": "editor", class: typeof value !== "string" && "code" },
    toText(value),
  );
  const isText = typeof value === "string";
  const save = async () => {
    await edit({ [name]: fromText(input.value, isText, name) });
    closeEditor(name);
  };
  const element = form(
    { onkeydown: (event) => event.key === "Escape" && closeEditor(name) },
    save,
    input,
    h(
      "div",
      { class: "buttons" },
      h("button", { class: "primary small" }, model.opened ? "Save as a branch" : "Save"),
      h("button", { class: "small", type: "button", onclick: () => closeEditor(name) }, "Cancel"),
      h("span", { class: "hint" }, isText ? "Ctrl+Enter saves" : "JSON · Ctrl+Enter saves"),
    ),
  );
  editor = { name, element, threadId: model.threadId, opened: model.opened };
  focusNext = "editor";
  changed();
}

function field(name) {
  const [value, before] = [model.shown.values[name] ?? null, model.before?.[name] ?? null];
  const isChanged = model.before !== null && !same(value, before);
  const isPlainToSee = before === "" || hasGrown(value, before);
  const isEdited = editor?.name === name;
  const button = {
    class: "small quiet",
    "aria-label": `Edit ${name}`,
    "data-key": `edit ${name}`,
    disabled: isBusy(),
    onclick: () => openEditor(name, value),
  };
  return h(
    "section",
    { class: ["field", isChanged && "changed"], "data-field": name },
    h(
      "header",
      {},
      h("h3", {}, name),
      isChanged && h("span", { class: "tag green" }, "changed"),
      !isEdited && h("button", button, icon("edit"), "Edit"),
    ),
    isEdited ? editor.element : h("div", { class: "value" }, show(value, model.before && before)),
    isChanged &&
      !isEdited &&
      !isPlainToSee &&
      h("details", {}, h("summary", {}, "Before this step"), show(before)),
  );
}

function fields() {
  if (!checkpointId(model.shown))
    return empty(
      model.threadId ? "This thread has not run yet." : "Start a thread, or pick one, to see its state.",
    );
  const { error } = model.shown.metadata;
  return [
    error &&
      !isBusy() &&
      h(
        "section",
        { class: "card failure" },
        h("h3", {}, "The run failed"),
        h("p", { class: "text" }, error),
      ),
    fieldNames().map(field),
    levels(model.shown)
      .slice(1)
      .map(({ state, prefix }) =>
        h(
          "section",
          { class: "field" },
          h("header", {}, h("h3", {}, prefix.slice(0, -1)), h("span", { class: "tag" }, "open subgraph")),
          show(state.values),
        ),
      ),
  ];
}

function viewing() {
  const id = checkpointId(model.shown);
  return [
    id && h("span", { class: ["tag", model.opened && "amber"] }, `#${id}`),
    model.opened && [
      h(
        "button",
        { class: "small", disabled: isBusy(), onclick: attempt(() => edit({})) },
        icon("branch"),
        "Branch",
      ),
      h("button", { class: "small", onclick: attempt(() => openCheckpoint(null)) }, "Back to head"),
    ],
  ];
}

onChange(() => {
  if (editor && (editor.threadId !== model.threadId || editor.opened !== model.opened)) editor = null;
  draw(byId("viewing"), [checkpointId(model.shown), model.opened, isBusy()], viewing);
  draw(container, [model.threadId, model.shown, model.before, isBusy(), editor?.name], fields);
  if (focusNext) focusKey(container, focusNext)?.scrollIntoView({ block: "nearest" });
  focusNext = null;
});
