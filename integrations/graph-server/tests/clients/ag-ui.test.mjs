// @ag-ui/langgraph, the bridge behind CopilotKit.
import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { OURS, newKey, release, require, same, texts } from "./compare.mjs";
import * as differs from "./differences.mjs";

const { LangGraphAgent } = require("@ag-ui/langgraph");

/** The events from which a page draws the conversation. */
const DRAWN = /^(RUN|STEP|TEXT_MESSAGE|TOOL_CALL)_|CUSTOM/;

const withAgent = (graphId, scenario) => async (deploymentUrl) => {
  const agent = new LangGraphAgent({ deploymentUrl, graphId, threadId: crypto.randomUUID() });
  const events = [];
  async function run(parameters, hear = () => {}) {
    await agent.runAgent(parameters, {
      onEvent({ event }) {
        const { rawEvent, ...drawn } = event;
        if (DRAWN.test(event.type)) events.push(drawn);
        hear(event);
      },
    });
  }
  const say = (content, ...rest) => {
    agent.addMessage({ id: crypto.randomUUID(), role: "user", content });
    return run(...rest);
  };
  const more = await scenario({ agent, run, say, url: deploymentUrl });
  return { events, messages: agent.messages, state: agent.state, more };
};

/** CopilotKit puts such a message first. The bridge goes back in a thread only if it is given a new message. */
const instructions = { id: "instructions", role: "system", content: "Be brief." };

const ends =
  (...expected) =>
  ({ messages }) =>
    assert.deepEqual(texts(messages), expected);

describe("AG-UI", { concurrency: true }, () => {
  const alike = (name, scenario, check) => same(name, scenario, { check, except: [differs.extraKeysAreDropped] });

  alike(
    "two turns, the second with a tool",
    withAgent("chat", async ({ say }) => {
      await say("hi");
      await say("weather Oslo");
    }),
    ends("hi", "Heard hi", "weather Oslo", "", "sun in Oslo", "Heard sun in Oslo"),
  );

  alike(
    "two calls that arrive in pieces",
    withAgent("chat", ({ say }) => say("compare")),
    ends("compare", "Checking", "sun in Oslo", "sun in Rome", "Heard sun in Rome"),
  );

  alike(
    "approving",
    withAgent("chat", async ({ say, run }) => {
      await say("pay Bob");
      await run({ forwardedProps: { command: { resume: true } } });
    }),
    ends("pay Bob", "", "paid Bob", "Heard paid Bob"),
  );

  alike(
    "regenerating",
    withAgent("chat", async ({ agent, say, run }) => {
      await say("one");
      await say("two");
      agent.setMessages([instructions, ...agent.messages.slice(0, 3)]);
      await run();
    }),
    ends("one", "Heard one", "two", "Heard two"),
  );

  alike(
    "editing the first message",
    withAgent("chat", async ({ agent, say, run }) => {
      await say("one");
      agent.setMessages([instructions, { ...agent.messages[0], content: "un" }]);
      await run();
    }),
    ends("un", "Heard un"),
  );

  alike(
    "a subgraph",
    withAgent("team", ({ say }) => say("hi")),
    ends("hi", "Heard hi", "Signed"),
  );

  // With `messages-tuple`, the bridge fails on both servers if a run's first message is not from a model.
  const forwardedProps = { config: { configurable: { tone: "warm" } }, streamMode: ["events", "values"] };
  alike(
    "context",
    withAgent("settings", ({ say }) => say("hi", { forwardedProps })),
    ends("hi", "warm en []"),
  );

  same(
    "stopping",
    async (url) => {
      const { more } = await withAgent("chat", async ({ agent, say }) => {
        const stop = (event) => event.delta === " hold" && agent.abortRun();
        // On both servers, the bridge objects to its own end of a run in the middle of a message.
        await assert.rejects(say(`hold ${newKey()}`, {}, stop), /text messages are still active/);
        const [{ run_id }] = await agent.client.runs.list(agent.threadId);
        await agent.client.runs.join(agent.threadId, run_id);
        return (await agent.client.runs.get(agent.threadId, run_id)).status;
      })(url);
      return more;
    },
    { check: (status) => assert.equal(status, "interrupted") },
  );

  // AG-UI has no event that takes text back, so the half is shown until the run's last snapshot.
  test("a retry leaves no half message once the run has ended", async () => {
    const key = newKey();
    await Promise.all([key, `${key} again`].map((key) => release(OURS, key)));
    const result = await withAgent("chat", ({ say }) => say(`flaky ${key}`))(OURS);
    ends(`flaky ${key}`, `Heard flaky ${key}`)(result);
  });

  same(
    "a failure",
    async (url) => {
      const { events } = await withAgent("chat", ({ say }) => say("fail now").catch(() => {}))(url);
      return events.map((event) => event.type);
    },
    { check: (types) => assert.ok(types.includes("RUN_ERROR")) },
  );
});
