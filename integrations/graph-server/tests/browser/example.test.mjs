// The `studio` example, whose path is in STUDIO, as a real process on a real SQLite file.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, describe, test } from "node:test";
import { PHONE, client, openBrowser } from "./page.mjs";

const folder = mkdtempSync(join(tmpdir(), "studio-"));
after(() => rmSync(folder, { recursive: true }));

async function serve(t, port = 0) {
  const options = ["--port", port, "--db", join(folder, `${t.name}.db`)];
  const server = spawn(process.env.STUDIO, options, { stdio: ["ignore", "pipe", "inherit"] });
  const exit = once(server, "exit");
  const stop = (signal) => (server.kill(signal), exit);
  t.after(() => stop("SIGKILL"));
  const lines = createInterface(server.stdout)[Symbol.asyncIterator]();
  const url = (await lines.next()).value;
  const open = async (place, options) => (await openBrowser(t, url, options))(place);
  return { url, lines, stop, open, ...client(url) };
}

const restart = (t, { url }) => serve(t, new URL(url).port);

// The first test spends most of its time waiting for leases to lapse, so the others run meanwhile.
describe("the example", { concurrency: 2 }, () => {
  test("a run goes on after SIGKILL and repeats no step, and the page follows it to its end", async (t) => {
    const first = await serve(t);
    const { start, status, shows, sees, texts, place } = await first.open({ graph: "essay_writer" });
    await start({ topic: "tides" });
    await status("Running");
    await first.stop("SIGKILL");
    await sees("The server does not answer.");

    const { call } = await restart(t, first);
    await status("Running");
    await status("Finished");
    await shows("draft", "In answer to");
    const expected = ["plan", "research_plan", "generate", "reflect", "research_critique", "generate"];
    await sees("research_critique", "#timeline");
    await texts(".banner, #timeline article:not(.done)", []);
    const history = await call(`/threads/${place().thread}/history`, {});
    assert.deepEqual(history.flatMap((state) => state.metadata.nodes).reverse(), expected);
  });

  test("an essay is paused, edited, continued and branched, and both drafts are there", async (t) => {
    const studio = await (await serve(t)).open({ graph: "essay_writer" });
    const { page, box, button, start, status, light, edit, shows, sees, field, viewing, photograph } = studio;
    await button("Pause before generate").click();
    await start({ topic: "tides" });
    await status("Paused before generate");
    await light("research_plan", "last");
    await light("generate", "next");
    await shows("plan", "Causes of tides");

    await edit("plan", "The Moon's pull\nSpring and neap tides");
    await shows("plan", "The Moon's pull");
    await button("Pause before generate").click();
    await button("Continue").click();
    await status("Finished");
    await shows("draft", "The Moon's pull:");
    await sees("The Moon's pull:", "#timeline");

    await page.locator("#history .row", { hasText: /^research_plan/ }).click();
    await viewing(3);
    await edit("plan", "Why the sea rises\nLiving with the tide", "Save as a branch");
    await status("Paused before generate");
    await button("Pause before research_critique").click();
    await button("Continue").click();
    await button("Run again").click();
    await status("Paused before research_critique");
    await shows("draft", "Why the sea rises:");
    await sees("paused", "#threads .row");
    await photograph("studio");
    assert.doesNotMatch(await field("draft").innerText(), /The Moon's pull/);

    await box("Branch").selectOption({ index: 1 });
    await shows("draft", "The Moon's pull:");
  });

  test("the chat looks up an order, and its refund is approved on a phone", async (t) => {
    const { open } = await serve(t);
    const desk = await open({ graph: "chat" });
    await desk.say("Where is order 1042?");
    await desk.sees("delivered", ".message.assistant .markdown");
    await desk.say("It arrived broken. Please refund order 1042.");
    await desk.status("Waiting for an answer");
    await desk.sees("asks: refund", "#threads");
    await desk.photograph("studio-chat");

    const phone = await open(desk.place(), PHONE);
    await phone.status("Waiting for an answer");
    await phone.photograph("studio-phone");
    await phone.button("Approve").tap();
    await desk.status("Finished");
    await desk.sees("Refunded £24", ".call .result");
  });

  test("a message is edited, and approved after a restart", async (t) => {
    const first = await serve(t);
    const { box, button, start, status, shows, sees } = await first.open({ graph: "approval" });
    await start({ text: "See you at 5" });
    await button("Edit…").click();
    await box("Edit").fill("See you at 6");
    await button("Send").click();
    await shows("draft", "See you at 6");
    await status("Waiting for an answer");

    await first.stop("SIGTERM");
    await sees("The server does not answer.");
    const second = await restart(t, first);
    await button("Approve").click();
    await shows("sent", "See you at 6");
    assert.equal((await second.lines.next()).value, "sent: See you at 6");
  });

  test("SIGTERM lets a run finish", async (t) => {
    const first = await serve(t);
    const thread = await first.launch("essay_writer", { topic: "tides" });
    assert.deepEqual(await first.stop("SIGTERM"), [0, null]);
    const [run] = await (await serve(t)).call(`/threads/${thread}/runs`);
    assert.equal(run.status, "success");
  });
});
