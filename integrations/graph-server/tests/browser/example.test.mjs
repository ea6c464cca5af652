// The `studio` example, whose path is in STUDIO, as a real process on a real SQLite file.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import { openStudio } from "./studio.mjs";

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
  const call = async (path, body) => {
    const response = await fetch(url + path, body && { method: "POST", body: JSON.stringify(body) });
    assert.equal(response.status, 200);
    return response.json();
  };
  return { url, lines, stop, call };
}

const ESSAY = { assistant_id: "essay_writer", input: { topic: "tides" }, if_not_exists: "create" };

test("an essay is paused, edited, continued and branched, and both drafts are there", async (t) => {
  const studio = await openStudio(t, (await serve(t)).url, "essay_writer");
  const { button, start, status, light, edit, shows, field, open, checkpoints, activity, photograph } =
    studio;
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
  await activity.locator(".tokens").getByText("The Moon's pull:").first().waitFor();
  const firstEnd = await checkpoints.first().getAttribute("data-key");

  await open(checkpoints.filter({ hasText: /^research_plan/ }));
  await shows("plan", "Causes of tides");
  await edit("plan", "Why the sea rises\nLiving with the tide", "Save as a branch");
  await status("Paused before generate");
  await button("Pause before research_critique").click();
  await button("Continue").click();
  await status("Paused before research_critique");
  await photograph("studio");
  await button("Continue").click();
  await status("Finished");
  await shows("draft", "Why the sea rises:");
  assert.doesNotMatch(await field("draft").innerText(), /The Moon's pull/);

  await open(checkpoints.filter({ hasText: `#${firstEnd} ` }));
  await shows("draft", "The Moon's pull:");
  assert.doesNotMatch(await field("draft").innerText(), /Why the sea rises/);
});

test("a message is edited, and approved after a restart", async (t) => {
  const first = await serve(t);
  const { page, button, start, status, shows } = await openStudio(t, first.url, "approval");
  await start({ text: "See you at 5" });
  await button("Edit…").click();
  await page.locator("#questions textarea").fill("See you at 6");
  await button("Send").click();
  await shows("draft", "See you at 6");
  await status("Waiting for an answer");

  await first.stop("SIGTERM");
  await page.getByText("The server does not answer.").waitFor();
  const second = await serve(t, new URL(first.url).port);
  await button("Approve").click();
  await shows("sent", "See you at 6");
  assert.equal((await second.lines.next()).value, "sent: See you at 6");
});

test("SIGTERM lets a run finish", async (t) => {
  const first = await serve(t);
  await first.call("/threads/a/runs", ESSAY);
  assert.deepEqual(await first.stop("SIGTERM"), [0, null]);
  const [run] = await (await serve(t)).call("/threads/a/runs");
  assert.equal(run.status, "success");
});

test("a run goes on after SIGKILL, and repeats no step", async (t) => {
  const first = await serve(t);
  const { run_id } = await first.call("/threads/a/runs", ESSAY);
  while (!(await first.call("/threads/a/state")).values.plan);
  await first.stop("SIGKILL");

  const { call } = await serve(t);
  assert.match((await call(`/threads/a/runs/${run_id}/join`)).draft, /In answer to/);
  const steps = (await call("/threads/a/history", {})).flatMap((state) => state.metadata.nodes).reverse();
  assert.deepEqual(steps, ["plan", "research_plan", "generate", "reflect", "research_critique", "generate"]);
});
