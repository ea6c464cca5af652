// Values and times as text, and back.

/** Parses JSON, keeping the digits of integers that a JavaScript number would round. */
export const parseJson = (text) =>
  JSON.parse(text, (_, value, context) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) && context ? JSON.rawJSON(context.source) : value,
  );

export const isRecord = (value) =>
  value !== null && typeof value === "object" && !Array.isArray(value) && !JSON.isRawJSON?.(value);

export const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/** Text is edited as it is, and anything else as JSON. */
export const toText = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));

export function fromText(text, isText, name) {
  if (isText) return text;
  try {
    return parseJson(text);
  } catch (error) {
    throw new Error(`${name} must be JSON: ${error.message}`);
  }
}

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
