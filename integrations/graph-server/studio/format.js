// Values and times as text.

/** Parses JSON, keeping the digits of integers that a JavaScript number would round. */
export const parseJson = (text) =>
  JSON.parse(text, (_, value, context) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) && context ? JSON.rawJSON(context.source) : value,
  );

export const isRecord = (value) =>
  value !== null && typeof value === "object" && !Array.isArray(value) && !JSON.isRawJSON?.(value);

export const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

export const shorten = (text, most) =>
  text.length > most ? `${text.slice(0, most - 1).replace(/[\ud800-\udbff]$/, "")}…` : text;

/** A value on one line, without JSON's punctuation. */
export function brief(value) {
  if (typeof value === "string") return value;
  if (Array.isArray(value)) return value.map(brief).join(", ");
  return isRecord(value) ? brief(Object.values(value)) : JSON.stringify(value);
}

export const titled = (name) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const tokens = ({ input, output }) => `${input} in · ${output} out`;

export const moment = (time) => new Date(time).toLocaleString();

export function duration(ms) {
  if (ms < 1) return "<1 ms";
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  return `${Math.floor(ms / 60_000)} min ${Math.floor((ms % 60_000) / 1000)} s`;
}

export function ago(time) {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return new Date(time).toLocaleDateString();
}
