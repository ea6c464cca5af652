// Both `useStream` hooks in Chromium, on another origin than the server's. The classic one, of
// @langchain/langgraph-sdk, reads run streams. The newer one, of @langchain/react, speaks the thread protocol.
import assert from "node:assert/strict";
import { createServer } from "node:http";
import { after, describe, test } from "node:test";

import { launch } from "./browser.mjs";
import { OURS, PAGE, human, newKey, release, require, same, texts } from "./compare.mjs";

const { outputFiles } = await require("esbuild").build({
  entryPoints: [`${import.meta.dirname}/probe.jsx`],
  nodePaths: [process.env.NODE_PATH],
  jsx: "automatic",
  bundle: true,
  minify: true,
  write: false,
});
createServer((request, response) =>
  response.end(
    request.url === "/probe.js" ? outputFiles[0].contents : '<!doctype html><body><script src="/probe.js"></script>',
  ),
)
  .listen(new URL(PAGE).port, "127.0.0.1")
  .unref();
const browser = await launch();

// Opening a page takes longer than most scenarios, so they hand theirs on.
const idlePages = [];

/** Gives a scenario a page with a new chat, and the things that a person does on it. */
const onPage =
  (hook, graph, scenario, origin = PAGE) =>
  async (api) => {
    const page = idlePages.pop() ?? (await browser.newPage());
    const faults = [];
    page.removeAllListeners("pageerror").on("pageerror", (error) => faults.push(error.message));
    /** Gives what the page shows at the moment when it meets the condition. */
    async function until(condition, argument) {
      const met = `window.shown && (${condition})(${JSON.stringify(argument)}) && JSON.stringify(shown)`;
      const shown = await page.waitForFunction(met, null, { polling: 50 }).catch(async () => {
        assert.fail(
          `with ${api}, the page never met ${met}, and shows ${await page.evaluate("JSON.stringify(shown)")}`,
        );
      });
      return JSON.parse(await shown.jsonValue());
    }
    const shows = (text) => until((text) => messages.some(({ content }) => content === text), text);
    const ends = (text) =>
      until(
        (text) =>
          messages.some(({ content }) => content === text) &&
          !stream.isLoading &&
          !stream.isThreadLoading &&
          !stream.interrupt,
        text,
      );
    const submit = (input, options) => page.evaluate((given) => void stream.submit(...given), [input, options]);
    const say = (text, options) => submit(human(text), options).then(() => ends(`Heard ${text}`));
    async function hold() {
      const key = newKey();
      await submit(human(`hold ${key}`));
      return { screen: await shows("Heard hold"), whole: `Heard hold ${key}`, release: () => release(api, key) };
    }
    const answer = (resume) =>
      hook === "classic"
        ? submit(null, { command: { resume } })
        : page.evaluate((it) => void stream.respond(it, { interruptId: stream.interrupt.id }), resume);
    /** The options of a run that replaces the message at this index. */
    const inPlaceOf = (index) =>
      page.evaluate(
        async ([hook, index]) => {
          if (hook === "classic")
            return { checkpoint: stream.getMessagesMetadata(stream.messages[index]).firstSeenState.parent_checkpoint };
          const history = await stream.client.threads.getHistory(stream.threadId, { limit: 100 });
          const first = history.findLast((state) => state.values.messages?.some(({ id }) => id === messages[index].id));
          return { forkFrom: first.parent_checkpoint.checkpoint_id };
        },
        [hook, index],
      );
    try {
      await page.goto(`${origin}/?${new URLSearchParams({ hook, graph, api, chat: newKey() })}`);
      await until(() => true);
      const result = await scenario({ page, api, until, shows, ends, submit, say, hold, answer, inPlaceOf });
      assert.deepEqual(faults, []);
      return result;
    } finally {
      idlePages.push(page);
    }
  };

const lastShows =
  (...expected) =>
  (screens) =>
    assert.deepEqual(texts(screens.at(-1).messages), expected);

describe("useStream", { concurrency: 4 }, () => {
  after(() => browser.close());

  for (const hook of ["classic", "newer"]) {
    const both = (name, scenario, check, graph = "chat") =>
      same(`${hook}: ${name}`, onPage(hook, graph, scenario), { check });
    const oursOnly = (name, scenario, graph = "chat") =>
      test(`${hook}: ${name}`, () => onPage(hook, graph, scenario)(OURS));

    both(
      "tool calls, a reload, and an approval",
      async ({ page, submit, ends, until, answer }) => {
        const asks = () => until(() => stream.interrupt && !stream.isLoading && messages.length === 7);
        await submit(human("compare"));
        const screens = [await ends("Heard sun in Rome")];
        await submit(human("pay Bob"));
        screens.push(await asks());
        await page.reload();
        screens.push(await asks());
        await answer(true);
        return [...screens, await ends("Heard paid Bob")];
      },
      lastShows(
        "compare",
        "Checking",
        "sun in Oslo",
        "sun in Rome",
        "Heard sun in Rome",
        "pay Bob",
        "",
        "paid Bob",
        "Heard paid Bob",
      ),
    );

    both(
      "a reload in mid-stream, then a stop",
      async ({ page, hold, shows, ends, until, say }) => {
        const held = await hold();
        await page.reload();
        const screens = [held.screen, await shows("Heard hold")];
        await held.release();
        screens.push(await ends(held.whole));
        await hold();
        await page.evaluate(() => stream.stop());
        await until(() => !stream.isLoading);
        await say("next");
        await page.reload();
        return [...screens, await ends("Heard next")];
      },
      (screens) => {
        assert.equal(screens[0].messages[1].id, screens[2].messages[1].id);
        assert.deepEqual(
          screens.map((it) => it.messages.length),
          [2, 2, 2, 5],
        );
      },
    );

    both(
      "regenerating, and editing the first message",
      async ({ page, say, submit, until, inPlaceOf }) => {
        const screens = [await say("one"), await say("two")];
        await submit(null, await inPlaceOf(3));
        const isNew = (old) => messages.length === 4 && messages[3].id !== old && !stream.isLoading;
        screens.push(await until(isNew, screens[1].messages[3].id));
        screens.push(await say("deux", await inPlaceOf(2)));
        return [...screens, await say("un", await inPlaceOf(0))];
      },
      lastShows("un", "Heard un"),
    );

    // With the newer hook, the reference fails the second answer.
    oursOnly("the same question again on another branch", async ({ submit, until, ends, answer, inPlaceOf }) => {
      const asks = () => until(() => stream.interrupt && !stream.isLoading && messages.length === 2);
      await submit(human("pay Bob"));
      await asks();
      await answer(true);
      await ends("Heard paid Bob");
      await submit(null, await inPlaceOf(1));
      await asks();
      await answer(false);
      assert.deepEqual(texts((await ends("Heard not paid")).messages), ["pay Bob", "", "not paid", "Heard not paid"]);
    });

    // With the newer hook, the reference takes the new input for the answer, which here would pay Bob.
    oursOnly("a new message in place of an answer", async ({ submit, until, say }) => {
      await submit(human("pay Bob"));
      await until(() => stream.interrupt && !stream.isLoading);
      const { messages, question } = await say("no");
      assert.deepEqual([texts(messages), question], [["pay Bob", "", "no", "Heard no"], null]);
    });

    for (const [multitaskStrategy, count] of [
      ["enqueue", 4],
      ["interrupt", 3],
      ["rollback", 2],
    ])
      both(
        `sending while busy, with ${multitaskStrategy}`,
        async ({ page, hold, submit, ends }) => {
          const held = await hold();
          await submit(human("second"), { multitaskStrategy });
          if (multitaskStrategy === "enqueue") await held.release();
          const screens = [await ends("Heard second")];
          await page.reload();
          return [...screens, await ends("Heard second")];
        },
        (screens) => assert.equal(screens[1].messages.length, count),
      );

    both(
      "a failure, and the next message",
      async ({ submit, until, say }) => {
        await submit(human("fail now"));
        return [await until(() => stream.error && !stream.isLoading), await say("hi")];
      },
      lastShows("fail now", "hi", "Heard hi"),
    );

    both(
      "a question in a subgraph",
      async ({ page, submit, until, ends, answer }) => {
        await submit(human("pay Bob"), { streamSubgraphs: true });
        const { question } = await until(() => stream.interrupt && !stream.isLoading);
        await answer(true);
        return [question, await ends("Signed")];
      },
      lastShows("pay Bob", "", "paid Bob", "Heard paid Bob", "Signed"),
      "team",
    );

    // The reference has no way to take back what it has streamed.
    oursOnly("a retry leaves no half message", async ({ api, submit, shows, ends }) => {
      const key = newKey();
      await submit(human(`flaky ${key}`));
      await shows("Half a");
      await release(api, key);
      assert.deepEqual(texts((await shows("Heard flaky")).messages), [`flaky ${key}`, "Heard flaky"]);
      await release(api, `${key} again`);
      assert.equal((await ends(`Heard flaky ${key}`)).messages.length, 2);
    });
  }

  same(
    "classic: switching between branches",
    onPage("classic", "chat", async ({ page, say, submit, until, ends, inPlaceOf }) => {
      const branches = () =>
        page.evaluate(() =>
          stream.messages.map((message) => {
            const { branch, branchOptions = [] } = stream.getMessagesMetadata(message);
            return `${branchOptions.indexOf(branch) + 1} of ${branchOptions.length}`;
          }),
        );
      const choose = (index, option) =>
        page.evaluate(
          ([index, option]) =>
            stream.setBranch(stream.getMessagesMetadata(stream.messages[index]).branchOptions[option]),
          [index, option],
        );
      const seen = [];
      const look = async (screen) => seen.push({ ...(await screen), branches: await branches() });
      await say("one");
      await look(say("two"));
      await submit(null, await inPlaceOf(3));
      await look(until((old) => messages[3] && messages[3].id !== old && !stream.isLoading, seen[0].messages[3].id));
      await look(say("deux", await inPlaceOf(2)));
      await look(say("un", await inPlaceOf(0)));
      await choose(0, 0);
      await look(until(() => messages[0].content === "one"));
      await choose(2, 0);
      await look(ends("Heard two"));
      await look(say("three", await page.evaluate(() => ({ checkpoint: stream.history.at(-1).checkpoint }))));
      return seen;
    }),
    {
      check(seen) {
        assert.deepEqual(seen[3].branches, ["2 of 2", "0 of 0"]);
        lastShows("one", "Heard one", "two", "Heard two", "three", "Heard three")(seen);
      },
    },
  );

  // The reference sends nothing more once the hook has subscribed to the subgraph.
  test("newer: looking inside a subgraph, across a reload", () =>
    onPage("newer", "team", async ({ page, api, submit, until, ends }) => {
      const insideShows = (text) => until((text) => window.inside?.at(-1) === text, text);
      const key = newKey();
      await submit(human(`hold ${key}`));
      await insideShows("Heard hold");
      await page.reload();
      await insideShows("Heard hold");
      await release(api, key);
      await ends("Signed");
      await insideShows(`Heard hold ${key}`);
      const subgraphs = await page.evaluate(() => [...stream.subgraphs.values()].map((it) => [it.nodeName, it.status]));
      assert.deepEqual(subgraphs, [["helper", "complete"]]);
    })(OURS));

  test("a page on any other origin is refused", () =>
    onPage(
      "classic",
      "chat",
      async ({ page, api }) => {
        const call = (api) =>
          fetch(`${api}/threads`, { method: "POST", body: "{}" }).then(
            () => "answered",
            () => "refused",
          );
        assert.equal(await page.evaluate(call, api), "refused");
      },
      PAGE.replace("127.0.0.1", "localhost"),
    )(OURS));
});
