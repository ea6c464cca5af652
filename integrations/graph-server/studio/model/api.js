// Calls to the server, which may be nested under any path.
import { parseJson } from "../format.js";

const ROOT = new URL("../..", import.meta.url);
/** A proxy answers with these while the server behind it is down. */
const OUTAGES = [502, 503, 504];

export const hasToken = () => sessionStorage.getItem("token") !== null;
export const setToken = (token) => sessionStorage.setItem("token", token);

/** A template tag that escapes each value as one segment of a path. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

function unanswered(cause) {
  throw Object.assign(new Error("The server does not answer.", { cause }), { offline: true });
}

async function send(method, url, { body, headers, signal }) {
  const token = sessionStorage.getItem("token");
  const request = {
    method,
    signal,
    // The browser's cache would make each tab wait for another's request to the same address.
    cache: "no-store",
    body: body && JSON.stringify(body),
    headers: {
      ...headers,
      ...(body && { "content-type": "application/json" }),
      ...(token && { authorization: `Bearer ${token}` }),
    },
  };
  const response = await fetch(new URL(url, ROOT), request).catch(unanswered);
  if (response.ok) return response;
  const { status } = response;
  const problem = await response.json().catch(() => ({}));
  const message = problem.detail ?? `The server answered ${status}.`;
  throw Object.assign(new Error(message), { status, offline: OUTAGES.includes(status) });
}

export async function call(method, url, body, signal) {
  const text = await (await send(method, url, { body, signal })).text().catch(unanswered);
  return text ? parseJson(text) : null;
}

/** Opens a stream of server-sent events after the one with the id `after`. */
export async function openStream(url, after, signal) {
  const response = await send("GET", url, { signal, headers: { "last-event-id": after } });
  return events(response.body.pipeThrough(new TextDecoderStream()).getReader());
}

async function* events(reader) {
  let unfinished = "";
  for (let chunk; !(chunk = await reader.read().catch(unanswered)).done;) {
    const frames = (unfinished + chunk.value).split("\n\n");
    unfinished = frames.pop();
    for (const frame of frames) {
      const lines = frame.split("\n");
      const field = (name) => lines.find((line) => line.startsWith(name))?.slice(name.length);
      const event = field("event: ");
      if (event) yield { event, id: field("id: "), data: parseJson(field("data: ")) };
    }
  }
}
