// The controls for a value of any JSON Schema. A value of `undefined` has not been filled in.
import { Typed, blank, caseName, finish, fits, simplify, tagOf, wrapperOf } from "../model/schema.js";
import { attempt, html } from "./ui.js";

const typed = (value, indent) =>
  value instanceof Typed ? value.text : (JSON.stringify(value, null, indent) ?? "");

const small = (label, text, onClick) =>
  html`<button type="button" class="small quiet" aria-label=${label} onClick=${onClick}>${text}</button>`;

function record({ schema, value, set, name, root }) {
  const fields = (schema.propertyOrdering ?? Object.keys(schema.properties)).filter(
    (key) => key !== tagOf(schema)?.[0] && !schema.properties[key]?.readOnly,
  );
  const field = (key) => html`
    <div key=${key} class="labelled">
      <span title=${schema.properties[key]?.description}>${key}</span>
      <${Input}
        schema=${schema.properties[key]}
        value=${value?.[key]}
        name=${name ? `${name}.${key}` : key}
        root=${root}
        set=${(inner) => set({ ...(value ?? (name ? blank(schema, root) : {})), [key]: inner })}
      />
    </div>
  `;
  return html`<div class="group">${fields.map(field)}</div>`;
}

function list({ schema, value, set, name, root }) {
  const items = value ?? [];
  const item = (inner, index) => html`
    <div class="beside">
      <${Input}
        schema=${schema.items}
        value=${inner}
        name="${name} ${index + 1}"
        root=${root}
        set=${(next) => set(items.with(index, next))}
      />
      ${small(`Remove ${name} ${index + 1}`, "Remove", () => set(items.toSpliced(index, 1)))}
    </div>
  `;
  return html`
    <div class="group">
      ${items.map(item)} ${small(`Add to ${name}`, "Add", () => set([...items, blank(schema.items, root)]))}
    </div>
  `;
}

function map({ schema, value, set, name, root }) {
  const [entries, inside] = [Object.entries(value ?? {}), schema.additionalProperties];
  const put = (all) => set(Object.fromEntries(all));
  const entry = ([key, inner], index) => html`
    <div key=${key} class="labelled">
      <span>${key}${small(`Remove ${name}.${key}`, "Remove", () => put(entries.toSpliced(index, 1)))}</span>
      <${Input}
        schema=${inside}
        value=${inner}
        name="${name}.${key}"
        root=${root}
        set=${(next) => put(entries.with(index, [key, next]))}
      />
    </div>
  `;
  const add = ({ currentTarget }) => {
    const input = currentTarget.previousElementSibling;
    if (input.value === "" || entries.some(([key]) => key === input.value)) return input.focus();
    put([...entries, [input.value, blank(inside, root)]]);
    input.value = "";
  };
  return html`
    <div class="group">
      ${entries.map(entry)}
      <div key="" class="beside">
        <input aria-label="New key of ${name}" placeholder="New key" />${small(`Add to ${name}`, "Add", add)}
      </div>
    </div>
  `;
}

function choice({ schema: { cases }, value, set, name, root }) {
  const index = cases.findIndex((each) => fits(each, value));
  const chosen = cases[index];
  const wrapper = chosen && wrapperOf(chosen);
  const inner = wrapper
    ? {
        schema: chosen.properties[wrapper],
        value: value[wrapper],
        name: `${name}.${wrapper}`,
        set: (next) => set({ [wrapper]: next }),
      }
    : { schema: chosen, value, name, set };
  const hasContent = chosen && !("const" in chosen);
  return html`
    <div class="choice">
      <select
        aria-label=${hasContent ? `Kind of ${name}` : name}
        value=${index}
        onChange=${({ target }) => set(blank(cases[target.value], root))}
      >
        <option value="-1" hidden />
        ${cases.map((each, at) => html`<option value=${at}>${caseName(each)}</option>`)}
      </select>
      ${hasContent && html`<${Input} ...${inner} root=${root} />`}
    </div>
  `;
}

function control(props) {
  const { schema, value, set, name } = props;
  const placeholder = value === null ? "none" : null;
  if (schema.cases) return choice(props);
  switch (schema.type) {
    case "string":
      return html`<textarea
        rows="1"
        aria-label=${name}
        placeholder=${placeholder}
        value=${value ?? ""}
        onInput=${({ target }) => set(target.value)}
      />`;
    case "boolean":
      return html`<input
        type="checkbox"
        aria-label=${name}
        checked=${value === true}
        indeterminate=${value === null}
        onChange=${({ target }) => set(target.checked)}
      />`;
    case "integer":
    case "number":
      return html`<input
        aria-label=${name}
        placeholder=${placeholder ?? schema.type}
        value=${typed(value ?? undefined)}
        onInput=${({ target }) => set(new Typed(target.value, name, "a number"))}
      />`;
    case "array":
      return list(props);
    case "object":
      if (value === null)
        return small(`Fill in ${name}`, "None. Fill in", () =>
          set(blank({ ...schema, isOptional: false }, props.root)),
        );
      return schema.properties ? record(props) : map(props);
    default:
      return null;
  }
}

function Input(props) {
  const schema = simplify(props.schema, props.root);
  const drawn = control({ ...props, schema });
  if (!schema.isOptional) return drawn;
  return html`<div class="beside">
    ${drawn} ${small(`Clear ${props.name}`, "Clear", () => props.set(null))}
  </div>`;
}

/** The controls for a whole value, which can also be written as JSON. */
export function Inputs({ schema, root = schema, value, set, name }) {
  const isJson = value instanceof Typed && value.kind === "JSON";
  const asJson = (text) => set(new Typed(text, name ?? "The value", "JSON"));
  const toggle = attempt(() => (isJson ? set(finish(value)) : asJson(typed(finish(value), 2))));
  return html`
    <div class="inputs">
      ${
        isJson
          ? html`<textarea
              class="code"
              aria-label="${name ?? "Value"} as JSON"
              value=${value.text}
              onInput=${({ target }) => asJson(target.value)}
            />`
          : html`<${Input} schema=${schema} root=${root} value=${value} set=${set} name=${name} />`
      }
      ${schema?.type !== "string" && html`<button type="button" class="small quiet" onClick=${toggle}>${isJson ? "Use a form" : "Write JSON"}</button>`}
    </div>
  `;
}
