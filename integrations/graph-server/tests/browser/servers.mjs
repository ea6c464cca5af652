// The servers of tests/server/outside.rs, which are nested under SERVER_URL and need a token.
import { test } from "node:test";
import { client, openBrowser } from "./page.mjs";

export function server(name) {
  const url = `${process.env.SERVER_URL}/${name}`;
  const browse = (t, options) => openBrowser(t, url, { token: "secret", ...options });
  return {
    ...client(url, "secret"),
    browse,
    open: async (t, place, options) => (await browse(t, options))(place),
  };
}

export const [native, langgraph] = [server("native"), server("langgraph")];

export function inBothDialects(name, body) {
  test(`${name} (native)`, (t) => body(t, native));
  test(`${name} (LangGraph)`, (t) => body(t, langgraph));
}
