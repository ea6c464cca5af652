// Calls to the server, which may be nested under any path.
import { parseJson } from "./format.js";

const ROOT = new URL("..", import.meta.url);

export const setToken = (token) => sessionStorage.setItem("token", token);

/** A template tag that escapes each value as one segment of a path. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

async function send(method, url, { body, headers, signal }) {
  const token = sessionStorage.getItem("token");
  const request = {
    method,
    signal,
    body: body && JSON.stringify(body),
    headers: {
      ...headers,
      ...(body && { "content-type": "application/json" }),
      ...(token && { authorization: `Bearer ${token}` }),
    },
  };
  const response = await fetch(new URL(url, ROOT), request).catch((cause) => {
    throw Object.assign(new Error("The server does not answer.", { cause }), { offline: true });
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  const message = problem.detail ?? `The server answered ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status });
}

export async function call(method, url, body) {
  const text = await (await send(method, url, { body })).text();
  return text ? parseJson(text) : null;
}

/** Yields a run's events from its first, as `{ event, data }`. */
export async function* events(url, signal) {
  const response = await send("GET", url, { signal, headers: { "last-event-id": "0" } });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk; !(chunk = await reader.read()).done;) {
    const frames = (unfinished + chunk.value).split("\n\n");
    unfinished = frames.pop();
    for (const frame of frames) {
      const lines = frame.split("\n");
      const field = (name) => lines.find((line) => line.startsWith(name))?.slice(name.length);
      if (field("event: ")) yield { event: field("event: "), data: parseJson(field("data: ")) };
    }
  }
}
