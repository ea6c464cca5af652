// Runs a scenario on both servers, and compares what its client ends up with. NODE_PATH leads to the clients.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { test } from "node:test";

export const require = createRequire(import.meta.url);

const setting = (name) => process.env[name] ?? assert.fail(`${name} is not set; see .ci/checks/clients.sh`);
export const OURS = setting("SERVER_URL");
export const REFERENCE = setting("REFERENCE_URL");
export const PAGE = setting("PAGE_URL");

const ID = /(lc_(run--)?)?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}(-0\b)?|\b[0-9a-f]{32}\b|\b\d+:\w+\/[\w./:]+/g;
const TIME = /\d{4}-\d\d-\d\dT[\d:.]+(Z|\+00:00)/g;

/** Numbers the ids as they appear, so that two results are equal only if the same ids recur in the same places. */
function normalise(result) {
  const sorted = (_, value) =>
    value?.constructor === Object ? Object.fromEntries(Object.entries(value).sort()) : value;
  const numbers = new Map();
  const number = (id) => numbers.get(id) ?? numbers.set(id, `#${numbers.size}`).get(id);
  return JSON.parse(JSON.stringify(result, sorted).replace(TIME, "TIME").replace(ID, number));
}

/**
 * Tests that `scenario(url, attempt)` gives the same on both servers, once each of `except` has been taken out.
 * A difference that is no longer there fails the test. `check` makes sure that the result is the intended one.
 *
 * The reference has races of its own, as between a rollback and the next run, so it gets three attempts.
 * This server gets one.
 */
export function same(name, scenario, { check, except = [] }) {
  const without = (differences, result) => normalise(differences.reduce((it, remove) => remove(it), plain(result)));
  async function compare(ours, attempt) {
    const reference = await scenario(REFERENCE, attempt);
    assert.deepEqual(without(except, ours), without(except, reference));
    for (const difference of except) {
      const others = except.filter((it) => it !== difference);
      assert.notDeepEqual(without(others, ours), without(others, reference), `${difference.name} is not needed`);
    }
  }
  test(name, { timeout: 240_000 }, async (context) => {
    const ours = await scenario(OURS, 1);
    check(without(except, ours));
    const again = (attempt) => (fault) => {
      context.diagnostic(`The reference runs again, after: ${fault.message}`);
      return compare(ours, attempt);
    };
    await compare(ours, 1).catch(again(2)).catch(again(3));
  });
}

const plain = (value) => JSON.parse(JSON.stringify(value));

export const pick = (object, ...keys) => Object.fromEntries(keys.map((key) => [key, object[key] ?? null]));
export const texts = (messages) => messages.map((message) => message.content);
export const human = (content) => ({ messages: [{ type: "human", content }] });

/** Lets the model finish its reply to "hold KEY". */
export async function release(apiUrl, key) {
  const { Client } = require("@langchain/langgraph-sdk");
  await new Client({ apiUrl, apiKey: null }).runs.wait(null, "chat", { input: human(`release ${key}`) });
}

/** A word that no earlier scenario has released. */
export const newKey = () => crypto.randomUUID();
