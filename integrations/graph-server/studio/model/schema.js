// Reads JSON Schemas, as far as a form needs them.
import { isRecord, parseJson, titled } from "../format.js";
import { isMessageSchema } from "./messages.js";

/** A number or JSON as it is being typed, which need not be valid until it is sent. */
export class Typed {
  constructor(text, name, kind) {
    Object.assign(this, { text, name, kind });
  }

  toJSON() {
    try {
      return this.text.trim() === "" ? undefined : parseJson(this.text);
    } catch {
      throw new Error(`${this.name} must be ${this.kind}.`);
    }
  }
}

/** The value that a form holds. It throws if something that was typed cannot be read. */
export const finish = (draft) => parseJson(JSON.stringify(draft) ?? "null");

const ANYTHING = [
  { title: "none", const: null },
  { title: "text", type: "string" },
  { title: "number", type: "number" },
  { title: "yes or no", type: "boolean" },
  { title: "list", type: "array" },
  { title: "named values", type: "object" },
];

/** Follows a reference, and turns each way of writing a choice into `cases`, and `null` among them into `isOptional`. */
export function simplify(schema, root) {
  if (!isRecord(schema)) return { cases: ANYTHING };
  if (schema.$ref) {
    const steps = schema.$ref.split("/").slice(1);
    return simplify(
      steps.reduce((part, step) => part?.[step], root),
      root,
    );
  }
  if (isMessageSchema(schema)) {
    const speaker = schema.properties.role ? "role" : "type";
    return {
      type: "object",
      properties: { [speaker]: schema.properties[speaker], content: schema.properties.content },
    };
  }
  const cases =
    schema.oneOf ??
    schema.anyOf ??
    schema.enum?.map((value) => ({ const: value })) ??
    (Array.isArray(schema.type) ? schema.type.map((type) => ({ ...schema, type })) : null);
  if (!cases) return schema.type || "const" in schema ? schema : { cases: ANYTHING };
  const others = cases.filter((each) => each.type !== "null" && each.const !== null);
  const isOptional = others.length < cases.length;
  if (isOptional && others.length === 1) return { ...simplify(others[0], root), isOptional };
  const simple = others.map((each) => simplify(each, root));
  return { cases: simple.flatMap((each) => each.cases ?? [each]), isOptional };
}

/** The field that names an internally tagged variant, as `[key, name]`. */
export function tagOf({ properties = {} }) {
  const [key, tag] = Object.entries(properties).find(([, field]) => field?.const !== undefined) ?? [];
  return key && [key, tag.const];
}

/** The one key of an externally tagged variant. */
export function wrapperOf(schema) {
  const keys = Object.keys(schema.properties ?? {});
  return keys.length === 1 && !tagOf(schema) ? keys[0] : null;
}

export const caseName = (schema) =>
  titled(String(schema.const ?? tagOf(schema)?.[1] ?? wrapperOf(schema) ?? schema.title ?? schema.type));

function typeOf(value) {
  if (value instanceof Typed || JSON.isRawJSON?.(value)) return "number";
  if (value === null) return "null";
  return Array.isArray(value) ? "array" : typeof value;
}

export function fits(schema, value) {
  if ("const" in schema) return schema.const === value;
  if (typeOf(value) !== (schema.type === "integer" ? "number" : schema.type)) return false;
  const [tag, wrapper] = [tagOf(schema), wrapperOf(schema)];
  return tag ? value[tag[0]] === tag[1] : !wrapper || wrapper in value;
}

/** A schema for editing a value that comes without one. */
export function schemaOf(value) {
  const type = typeOf(value);
  if (type === "null" || type === "undefined") return {};
  if (type === "array") {
    const isAlike = value.every((item) => typeOf(item) === typeOf(value[0]) && !isRecord(item));
    return { type, items: isAlike ? schemaOf(value[0]) : {} };
  }
  if (type !== "object") return { type };
  const fields = Object.entries(value).map(([name, field]) => [name, schemaOf(field)]);
  return fields.length > 0 ? { type, properties: Object.fromEntries(fields) } : { type };
}

/** The value that a form for `schema` starts from. */
export function blank(given, root, depth = 0) {
  const schema = simplify(given, root);
  // A type may hold itself.
  if (schema.isOptional || depth > 8) return null;
  if ("const" in schema) return schema.const;
  if (schema.cases) return blank(schema.cases[0], root, depth + 1);
  if (schema.type !== "object") return { string: "", boolean: false, array: [] }[schema.type] ?? 0;
  const fields = Object.entries(schema.properties ?? {});
  return Object.fromEntries(fields.map(([name, field]) => [name, blank(field, root, depth + 1)]));
}
