// The studio against the graphs of tests/server/graphs.rs, nested under a prefix and behind a token.
import assert from "node:assert/strict";
import { test } from "node:test";
import { lanes } from "../../studio/lanes.js";
import { openStudio } from "./studio.mjs";

const SERVER = process.env.SERVER_URL;

async function open(t, graph) {
  const studio = await openStudio(t, SERVER, graph);
  await studio.page.getByLabel("Token", { exact: true }).fill("secret");
  await studio.page.keyboard.press("Enter");
  await studio.page.locator("dialog").waitFor({ state: "hidden" });
  await studio.page.locator(".node").first().waitFor();
  return studio;
}

test("it works from the keyboard alone", async (t) => {
  const { page, status, shows, light } = await open(t, "writer");
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await press("g", "Tab", "Enter", "n");
  await page.keyboard.type("owls");
  await press("Control+Enter");
  await status("Paused before write");
  await light("plan", "last");
  await light("write", "next");

  await press("e", "Tab", "Enter");
  await page.locator("#fields textarea:focus").waitFor();
  await press("Control+a");
  await page.keyboard.type("in six scenes");
  await press("Control+Enter");
  await shows("plan", "in six scenes");
  await press("c");
  await status("Finished");
  await shows("draft", "A story in six scenes");

  await press("h", "ArrowDown", "ArrowDown", "Enter");
  await shows("plan", "about owls");
  await press("s");
  await shows("draft", "A story about owls");
});

test("markup in state, tokens, questions and errors stays text", async (t) => {
  const topic = "<b id=injected>bold</b><script>document.title = 'injected'</script>";
  const { page, start, status, shows, activity } = await open(t, "nested");
  await start({ topic });
  await status("Waiting for an answer");
  await shows("topic", topic);
  for (const place of [activity, page.locator("#questions"), page.locator("#threads")])
    await place.getByText(topic).first().waitFor();
  assert.equal(await page.locator("#injected").count(), 0);

  await page.getByLabel("Graph", { exact: true }).selectOption("broken");
  await page.locator('[data-node="flaky"]').waitFor();
  await start({ topic });
  await page.locator("#fields .failure").getByText(topic).waitFor();
  assert.equal(await page.locator("#injected").count(), 0);
  assert.equal(await page.title(), "Graph Studio");
});

test("a subgraph opens, takes a breakpoint and is lit", async (t) => {
  const { page, button, start, status, light, photograph } = await open(t, "nested");
  await button("Subgraph team").click();
  await button("Pause before team:write").click();
  await start({ topic: "owls" });
  await status("Paused before team:write");
  await light("team:write", "next");
  await light("team:plan", "last");
  await page.locator("#fields").getByText("about owls").waitFor();
  await photograph("subgraph");
  await button("Continue").click();
  await status("Waiting for an answer");
  await button("Subgraph editors").click();
  await light("editors:review", "next");
});

test("a question is approved, denied or edited", async (t) => {
  const { page, button, start, status, shows, photograph } = await open(t, "asker");
  for (const choice of ["Approve", "Deny"]) {
    await start({ topic: choice });
    await button(choice).click();
    await shows("log", choice);
  }
  await start({ topic: "owls" });
  await status("Waiting for an answer");
  await photograph("question");
  await button("Edit…").click();
  const editor = page.locator("#questions textarea");
  assert.equal(await editor.inputValue(), "about owls");
  await editor.fill("bats");
  await button("Send").click();
  await shows("log", "edited to bats");
});

test("several questions are answered one by one", async (t) => {
  const { page, button, start, shows } = await open(t, "poll");
  await start({});
  const bob = page.locator("#questions .card", { hasText: "bob" });
  await button("Deny", bob).click();
  await bob.waitFor({ state: "detached" });
  await button("Approve").click();
  await shows("log", "ann: true");
  await shows("log", "bob: false");
});

test("a running node is lit, also after a reload, and can be stopped", async (t) => {
  const { page, button, start, status, light, edit, shows, activity } = await open(t, "sleeper");
  await start({ amount: "3600" });
  await light("nap", "running");
  await page.reload();
  await light("nap", "running");
  await light("plan", "last");
  await activity.getByText("napping").waitFor();
  await button("Stop").click();
  await status("Stopped before nap");
  await edit("amount", "0");
  await shows("amount", /^0$/);
  await button("Step").click();
  await status("Paused before write");
  assert.match(await activity.locator("article.done .time").last().innerText(), /\d.* m?s$/);
});

test("an error is shown with its attempts, and bad input is kept for correcting", async (t) => {
  const { page, button, start, status, light, edit, activity, photograph } = await open(t, "broken");
  await start({ topic: "owls", amount: "-1" });
  await page.locator("dialog .problem").getByText("amount").waitFor();
  await page.locator('dialog [name="amount"]').fill("18446744073709551615");
  await button("Start").click();
  await status("Failed");
  await light("flaky", "failed");
  await activity.getByText("attempt 2").waitFor();
  assert.deepEqual(await activity.locator(".tokens").allInnerTexts(), ["try 2"]);
  await page.locator("#fields").getByText("18446744073709551615").first().waitFor();
  await photograph("failure");

  await edit("log", "[1]");
  await page.locator("#fields .problem").getByText("log").waitFor();
  assert.equal(await page.locator("#fields textarea").inputValue(), "[1]");
});

test("a thread is deleted", async (t) => {
  const { page, button, start, status } = await open(t, "looper");
  await start({ amount: "250" });
  await status("Finished");
  await button("Show older").click();
  await page.locator("#history").getByText("Input").waitFor();
  await button("Delete thread").click();
  await button("Delete").click();
  await page.getByText("No threads yet.").waitFor();
});

test("branches get lanes of their own", () => {
  const parents = { 5: 2, 4: 3, 3: 2, 2: 1, 1: null };
  const rows = lanes([5, 4, 3, 2, 1].map((id) => ({ id, parent: parents[id] })));
  assert.deepEqual(
    rows.map(({ lane }) => lane),
    [0, 1, 1, 0, 0],
  );
  assert.deepEqual(rows[3].joins, [0, 1]);
});
