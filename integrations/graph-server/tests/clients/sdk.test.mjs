// The `Client` of @langchain/langgraph-sdk.
import assert from "node:assert/strict";
import { describe } from "node:test";

import { human, newKey, pick, release, require, same, texts } from "./compare.mjs";
import * as differs from "./differences.mjs";

const { Client } = require("@langchain/langgraph-sdk");
const { AIMessage, HumanMessage, RemoveMessage, ToolMessage } = require("@langchain/core/messages");

/** Gives a scenario a client, a new thread, and short ways to use them. */
const onThread = (scenario) => async (url) => {
  const client = new Client({ apiUrl: url, apiKey: null });
  const { threads, runs } = client;
  const thread = (await threads.create()).thread_id;
  const run = (options, graph = "chat") => runs.wait(thread, graph, options);
  const stream = async (text, options, graph = "chat") =>
    all(runs.stream(thread, graph, { input: human(text), ...options }));
  const say = (text, options) => run({ input: human(text), ...options });
  const history = () => threads.getHistory(thread, { limit: 100 });

  /** Starts a run, and returns once its reply has stopped before its last word. */
  async function hold() {
    const key = newKey();
    const options = { input: human(`hold ${key}`), streamMode: ["messages-tuple", "values"], streamResumable: true };
    let id;
    for await (const { event, data, id: lastEventId } of runs.stream(thread, "chat", options)) {
      if (event === "metadata") id = data.run_id;
      if (event === "messages" && data[0].content === " hold")
        return { id, lastEventId, release: () => release(url, key) };
    }
  }
  return scenario({ ...client, thread, run, stream, say, history, hold });
};

async function all(stream) {
  const parts = [];
  for await (const part of stream) if (part.event !== "metadata") parts.push(pick(part, "event", "data"));
  return parts;
}

const status = (request) =>
  request.then(
    () => 200,
    (error) => error.status,
  );
const question = ({ id, value }) => ({ id, value });
const place = (checkpoint) => checkpoint && pick(checkpoint, "thread_id", "checkpoint_ns", "checkpoint_id");
const origin = (metadata) =>
  pick(
    metadata,
    "langgraph_node",
    "langgraph_step",
    "langgraph_checkpoint_ns",
    "run_id",
    "thread_id",
    "graph_id",
    "assistant_id",
  );
const withOrigin = ({ event, data }) => ({
  event,
  data: /^messages(\||$)/.test(event) ? [data[0], origin(data[1])] : data,
});
const state = (it) => ({
  ...pick(it, "values", "next"),
  ...pick(it.metadata, "source", "step"),
  checkpoint: place(it.checkpoint),
  parent: place(it.parent_checkpoint),
  tasks: it.tasks.map((task) => ({ ...pick(task, "id", "name"), interrupts: task.interrupts.map(question) })),
});
/** The checkpoint that a page runs from to replace the message with this text. */
const before = (history, text) =>
  history.findLast((it) => texts(it.values.messages ?? []).includes(text)).parent_checkpoint;

describe("messages", { concurrency: true }, () => {
  same(
    "every spelling of input",
    onThread(async ({ run }) => {
      const call = { id: "c", name: "weather", args: { what: "Rome" } };
      await run({ input: { messages: "bare" } });
      await run({ input: { messages: { role: "user", content: "alone" } } });
      return run({
        input: {
          tools: [],
          messages: [
            { role: "system", content: "rules" },
            "text",
            ["user", "pair"],
            { type: "human", role: "user", content: "both", id: "mine", name: "ann", additional_kwargs: {} },
            new AIMessage({ content: "", tool_calls: [call] }),
            new ToolMessage({ content: "rain", tool_call_id: "c", name: "weather", status: "error" }),
            new HumanMessage("built"),
          ],
        },
      });
    }),
    { check: ({ messages }) => assert.equal(messages.length, 12), except: [differs.extraKeysAreDropped] },
  );

  same(
    "content in blocks",
    onThread(({ say }) => say([{ type: "text", text: "blocks" }])),
    {
      check: ({ messages }) => assert.deepEqual(texts(messages), ["blocks", "Heard blocks"]),
      except: [differs.textBlocksBecomeText],
    },
  );

  same(
    "replacing and removing by id",
    onThread(async ({ run, say, threads, thread }) => {
      const [first, reply] = (await say("one")).messages;
      const changed = await run({
        input: { messages: [{ ...first, content: "uno" }, { type: "remove", id: reply.id, content: "" }, "two"] },
      });
      await threads.updateState(thread, { values: { messages: [new RemoveMessage({ id: first.id })] } });
      return [first.id, changed.messages, (await threads.getState(thread)).values.messages];
    }),
    {
      check: ([, ...lists]) =>
        assert.deepEqual(lists.map(texts), [
          ["uno", "two", "Heard two"],
          ["two", "Heard two"],
        ]),
    },
  );
});

describe("stream modes", { concurrency: true }, () => {
  const mode = (streamMode, view, options) =>
    same(
      String(streamMode),
      onThread(async ({ stream, threads, thread }) => {
        const parts = await stream("weather Oslo", { streamMode });
        return {
          parts: parts.flatMap(view),
          stored: (await threads.getState(thread)).values.messages.map((it) => it.id),
        };
      }),
      { check: ({ parts }) => assert.match(JSON.stringify(parts), /Heard sun in Oslo|" Oslo"/), ...options },
    );
  const task = (it) => pick(it, "id", "name", "input", "result", "error", "interrupts");
  const checkpoint = (it) => ({
    ...pick(it, "values", "next"),
    ...pick(it.metadata, "source", "step"),
    checkpoint: place(it.config.configurable),
    parent: place(it.parent_config?.configurable ?? null),
    tasks: it.tasks.map((task) => pick(task, "id", "name")),
  });

  mode("values", (part) => part);
  mode("updates", (part) => part);
  mode("messages-tuple", withOrigin);
  mode("messages", ({ event, data }) => ({
    event,
    data: event === "messages/metadata" ? Object.entries(data).map(([id, it]) => [id, origin(it.metadata)]) : data,
  }));
  mode("tasks", ({ event, data }) => ({ event, data: task(data) }));
  mode("checkpoints", ({ event, data }) => ({ event, data: checkpoint(data) }));
  mode("debug", ({ data }) => ({ ...data, payload: (data.type === "checkpoint" ? checkpoint : task)(data.payload) }));
  mode("events", ({ data: { event, name, data, metadata } }) => {
    const node = metadata.langgraph_node;
    if (event.startsWith("on_chain"))
      return name === node
        ? { event, name, data: event === "on_chain_start" ? data.input : (data.chunk ?? data.output) }
        : [];
    const shown = {
      on_chat_model_stream: data.chunk,
      on_tool_start: data.input,
      on_chat_model_end: data.output,
      on_tool_end: data.output,
    };
    return { event, node, run: metadata.run_id, data: shown[event] };
  });
  same(
    "two calls that arrive in pieces",
    onThread(async ({ stream, threads, thread }) => {
      const chunks = (await stream("compare", { streamMode: "messages-tuple" })).map(({ data }) => data[0]);
      const { messages } = (await threads.getState(thread)).values;
      const pieces = chunks
        .filter(({ id }) => id === messages[1].id)
        .map((it) => pick(it, "content", "tool_call_chunks"));
      return { pieces, messages };
    }),
    { check: ({ pieces }) => assert.equal(pieces.length, 6) },
  );
  same(
    "custom",
    onThread(({ stream }) => stream("hi", { streamMode: "custom" }, "team")),
    {
      check: (parts) => assert.deepEqual(parts, [{ event: "custom", data: { signing: true } }]),
    },
  );
  for (const streamSubgraphs of [true, false])
    same(
      `with a subgraph, streamSubgraphs = ${streamSubgraphs}`,
      onThread(async ({ stream }) => {
        const parts = await stream(
          "hi",
          { streamMode: ["values", "updates", "messages-tuple"], streamSubgraphs },
          "team",
        );
        return parts.map(withOrigin);
      }),
      {
        check: (parts) =>
          assert.equal(
            parts.some(({ event }) => event.startsWith("messages|helper:")),
            streamSubgraphs,
          ),
        except: [differs.aSubgraphWritesOnlyWhatItAdded],
      },
    );
  same(
    "a failure",
    onThread(async ({ stream, threads, runs, thread }) => {
      const { event, data } = (await stream("fail now")).at(-1);
      return [
        event,
        Object.keys(data).sort(),
        (await threads.get(thread)).status,
        (await runs.list(thread))[0].status,
        (await threads.getState(thread)).next,
      ];
    }),
    { check: ([event]) => assert.equal(event, "error") },
  );
});

describe("a chat", { concurrency: true }, () => {
  same(
    "the history of two turns",
    onThread(async ({ say, history }) => {
      await say("one");
      await say("two");
      const states = await history();
      const ids = states.map((it) => it.checkpoint.checkpoint_id);
      assert.deepEqual(ids, ids.toSorted().reverse());
      return states.map(state);
    }),
    {
      check: (states) => assert.deepEqual(states.at(-1).next, ["__start__"]),
      except: [differs.onlyTheFirstTurnHasAStart],
    },
  );

  for (const resume of [true, false])
    same(
      `answering ${resume}`,
      onThread(async ({ run, stream, threads, thread }) => {
        const parts = await stream("pay Bob", { streamMode: ["values", "updates"] });
        const [paused, { status, interrupts }] = [await threads.getState(thread), await threads.get(thread)];
        const answer = resume || { [paused.tasks[0].interrupts[0].id]: false };
        const { messages } = await run({ input: {}, command: { resume: answer }, checkpoint: paused.checkpoint });
        return { parts, paused: state(paused), status, interrupts: Object.entries(interrupts), messages };
      }),
      {
        check: ({ messages }) => assert.equal(messages[2].content, resume ? "paid Bob" : "not paid"),
        except: [differs.questionsSayMore],
      },
    );

  same(
    "answering on a branch that was left",
    onThread(async ({ run, say, history }) => {
      await say("pay Bob");
      const states = await history();
      await say("hi", { checkpoint: before(states, "pay Bob") });
      const left = (await history()).find((it) => it.checkpoint_id === states[0].checkpoint_id);
      return [
        left.tasks[0].interrupts.map(question),
        await run({ command: { resume: true }, checkpoint: left.checkpoint }),
      ];
    }),
    { check: ([, { messages }]) => assert.equal(messages.at(-1).content, "Heard paid Bob") },
  );

  same(
    "changing a call at a breakpoint",
    onThread(async ({ run, stream, threads, thread }) => {
      const parts = await stream("weather Oslo", { interruptBefore: ["tools"], streamMode: ["values", "updates"] });
      const call = (await threads.getState(thread)).values.messages[1];
      call.tool_calls[0].args.what = "Rome";
      const { status } = await threads.get(thread);
      await threads.updateState(thread, { values: { messages: [call] } });
      return { parts, status, ...(await run({ input: null })) };
    }),
    { check: ({ messages }) => assert.equal(messages.at(-1).content, "Heard sun in Rome") },
  );

  same(
    "answering with an update",
    onThread(async ({ run, say }) => {
      const [first] = (await say("pay Bob")).messages;
      return run({ command: { resume: true, update: { messages: [{ ...first, content: "pay Bob, please" }] } } });
    }),
    {
      check: ({ messages }) => assert.deepEqual(texts(messages), ["pay Bob, please", "", "paid Bob", "Heard paid Bob"]),
    },
  );

  same(
    "a new message in place of an answer",
    onThread(async ({ say }) => {
      await say("pay Bob");
      return say("never mind");
    }),
    { check: ({ messages }) => assert.equal(messages.at(-1).content, "Heard never mind") },
  );

  same(
    "editing, regenerating and going back to a branch",
    onThread(async ({ run, say, history, threads, thread }) => {
      await say("one");
      const original = await say("two");
      const states = await history();
      const second = await say("deux", { checkpoint: before(states, "two") });
      const first = await say("un", { checkpoint: before(states, "one") });
      const again = await run({ input: null, checkpoint: before(states, "Heard two") });
      const onward = await say("three", { checkpoint: states[0].checkpoint });
      const old = (await threads.getState(thread, states[0].checkpoint)).values;
      return [original, second, first, again, onward, old].map((it) => it.messages);
    }),
    {
      check([original, second, first, again, onward]) {
        assert.deepEqual(texts(second), ["one", "Heard one", "deux", "Heard deux"]);
        assert.deepEqual(texts(first), ["un", "Heard un"]);
        assert.notEqual(again[3].id, original[3].id);
        assert.deepEqual(onward.slice(0, 4), original);
      },
    },
  );

  same(
    "stopping",
    onThread(async ({ hold, say, runs, threads, thread }) => {
      const { id } = await hold();
      await runs.cancel(thread, id, true);
      const stopped = [(await runs.get(thread, id)).status, state(await threads.getState(thread))];
      return [...stopped, (await say("next")).messages];
    }),
    { check: ([status, , messages]) => assert.deepEqual([status, messages.length], ["interrupted", 3]) },
  );

  for (const from of ["the start", "the last event"])
    same(
      `rejoining from ${from}`,
      onThread(async ({ hold, runs, thread }) => {
        const held = await hold();
        const lastEventId = from === "the start" ? "-1" : held.lastEventId;
        const [parts] = await Promise.all([all(runs.joinStream(thread, held.id, { lastEventId })), held.release()]);
        return [parts.map(withOrigin), await runs.join(thread, held.id)];
      }),
      { check: ([parts]) => assert.equal(parts.length, from === "the start" ? 6 : 3) },
    );

  for (const [multitaskStrategy, count] of [
    [undefined, 4],
    ["enqueue", 4],
    ["interrupt", 3],
    ["rollback", 2],
  ])
    same(
      `sending while busy, with ${multitaskStrategy}`,
      onThread(async ({ hold, runs, threads, thread }) => {
        const held = await hold();
        const busy = (await threads.get(thread)).status;
        const second = await runs.create(thread, "chat", { input: human("second"), multitaskStrategy });
        if (count === 4) await held.release();
        const { messages } = await runs.join(thread, second.run_id);
        const listed = (await runs.list(thread)).map((it) => pick(it, "run_id", "status", "multitask_strategy"));
        return { busy, messages, listed };
      }),
      { check: ({ messages }) => assert.equal(messages.length, count) },
    );

  same(
    "sending while busy, with reject",
    onThread(async ({ hold, runs, thread }) => {
      const held = await hold();
      const refused = await status(
        runs.create(thread, "chat", { input: human("second"), multitaskStrategy: "reject" }),
      );
      await held.release();
      return refused;
    }),
    { check: (refused) => assert.equal(refused, 409) },
  );

  same(
    "listing, renaming, copying and deleting",
    onThread(async ({ say, history, runs, threads, thread }) => {
      const owner = newKey();
      const view = (it) => ({
        ...pick(it, "thread_id", "status", "values"),
        ...pick(it.metadata, "title", "graph_id", "assistant_id"),
      });
      const list = async () =>
        (await threads.search({ metadata: { owner }, sortBy: "created_at", sortOrder: "asc" })).map(view);
      await say("one");
      await threads.update(thread, { metadata: { owner, title: "Old" } });
      const renamed = view(await threads.update(thread, { metadata: { title: "New" } }));
      const copy = (await threads.copy(thread)).thread_id;
      const histories = [await history(), await threads.getHistory(copy)].map((states) =>
        states.map((it) => it.values),
      );
      await runs.wait(copy, "chat", { input: human("two") });
      const both = await list();
      await threads.delete(thread);
      return { renamed, histories, both, left: await list(), gone: await status(threads.get(thread)) };
    }),
    {
      check({ both, left, gone }) {
        assert.deepEqual(
          both.map((it) => it.values.messages.length),
          [2, 4],
        );
        assert.deepEqual([left, gone], [[both[1]], 404]);
      },
    },
  );

  same(
    "looking inside a subgraph",
    onThread(async ({ run, threads, assistants, thread }) => {
      await run({ input: human("pay Bob") }, "team");
      const [task] = (await threads.getState(thread, undefined, { subgraphs: true })).tasks;
      const { checkpoint } = (await threads.getState(thread)).tasks[0];
      const inside = [
        task.state,
        await threads.getState(thread, checkpoint),
        (await threads.getHistory(thread, { checkpoint }))[0],
      ];
      const { assistant_id } = (await assistants.search({ graphId: "team" }))[0];
      return {
        task: [task.id, task.name, task.interrupts.map(question)],
        inside: inside.map((it) => [it.values, it.next, it.checkpoint.checkpoint_ns]),
        subgraphs: Object.keys(await assistants.getSubgraphs(assistant_id)),
        done: (await run({ command: { resume: true } }, "team")).messages,
      };
    }),
    { check: ({ inside, done }) => assert.deepEqual([inside[0][1], done.at(-1).content], [["tools"], "Signed"]) },
  );
});

describe("settings", { concurrency: true }, () => {
  const reply = async (run) => (await run).messages.at(-1).content;

  same(
    "config and context",
    onThread(async ({ run }) => [
      await reply(run({ input: human("hi") }, "settings")),
      await reply(run({ input: human("hi"), context: { tone: "warm" }, config: { tags: ["a"] } }, "settings")),
      await reply(run({ input: human("hi"), config: { configurable: { language: "fr" } } }, "settings")),
    ]),
    { check: (replies) => assert.deepEqual(replies, ["plain en []", "warm en [a]", "plain fr []"]) },
  );

  same(
    "assistants and their versions",
    onThread(async ({ run, assistants }) => {
      const metadata = { owner: newKey() };
      const created = await assistants.create({
        graphId: "settings",
        name: "Warm",
        context: { tone: "warm" },
        metadata,
      });
      const id = created.assistant_id;
      const ask = (options) => reply(run({ input: human("hi"), ...options }, id));
      const replies = [await ask(), await ask({ context: { language: "fr" } })];
      const updated = await assistants.update(id, { context: { tone: "dry" } });
      replies.push(await ask());
      const versions = await assistants.getVersions(id);
      const found = await assistants.search({ metadata });
      const restored = await assistants.setLatest(id, 1);
      const replyOfRestored = await ask();
      await assistants.delete(id);
      return {
        created,
        updated,
        versions,
        restored,
        found,
        replies,
        replyOfRestored,
        gone: await status(assistants.get(id)),
      };
    }),
    {
      check: ({ replies }) => assert.deepEqual(replies, ["warm en []", "warm fr []", "dry en []"]),
      except: [differs.anOldVersionHasItsOwnContext],
    },
  );

  same(
    "a graph's own assistant, drawing and schemas",
    onThread(async ({ assistants }) => {
      const [own] = await assistants.search({ graphId: "settings", metadata: { created_by: "system" } });
      const schemas = await assistants.getSchemas(own.assistant_id);
      const { nodes, edges } = await assistants.getGraph(own.assistant_id);
      return {
        own: {
          ...pick(own, "graph_id", "name", "version", "config", "context"),
          id: own.assistant_id.replaceAll("-", " "),
        },
        fields: ["input", "output", "state", "context"].map((it) =>
          Object.keys(schemas[`${it}_schema`].properties).sort(),
        ),
        nodes: nodes.map((node) => node.id).sort(),
        edges: edges.map((edge) => [edge.source, edge.target]).sort(),
      };
    }),
    { check: ({ fields }) => assert.deepEqual(fields[3], ["language", "tone"]) },
  );
});
