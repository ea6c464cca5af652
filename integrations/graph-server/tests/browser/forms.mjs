// The forms that are made from the schemas of states and answers.
import assert from "node:assert/strict";
import { test } from "node:test";
import { langgraph, native } from "./servers.mjs";

test("input and answers are given without JSON, and an optional field is cleared", async (t) => {
  const { page, button, box, sees, shows, status, place, photograph } = await langgraph.open(t, {
    graph: "register",
  });
  await button("New thread").click();
  await box("note").fill("by the sea");
  await box("travel").selectOption("Drive");
  await box("travel.drive.seats").fill("4");
  await box("New key of prices").fill("room");
  await button("Add to prices").click();
  await box("prices.room").fill("79.5");
  await box("goal").fill("-1");
  assert.equal(await box("count").count(), 0, "a closed field has no box");
  await photograph("input");
  await button("Start").click();
  await sees("goal", "dialog .problem");
  await box("goal").fill("18446744073709551615");
  await button("Start").click();
  await shows("goal", "18446744073709551615");

  await box("name").fill("Ann");
  await box("age").fill("300");
  await box("vegan").check();
  await button("Send").click();
  await sees("300", ".failure");
  assert.equal(await box("name").inputValue(), "Ann");
  await box("age").fill("30");
  await button("Send").click();
  await status("Finished");

  assert.equal(await button("Edit count").count(), 0);
  await button("Edit note").click();
  await button("Clear note").click();
  await button("Save").click();
  await shows("note", "none");
  const { note, guest, travel, prices } = (await langgraph.call(`/threads/${place().thread}/state`)).values;
  assert.deepEqual(
    { note, guest, travel, prices },
    {
      note: null,
      guest: { name: "Ann", age: 30, vegan: true },
      travel: { drive: { seats: 4 } },
      prices: { room: 79.5 },
    },
  );

  await button("Edit log").click();
  await button("Write JSON").click();
  await box("log as JSON").fill("[1]");
  await button("Save").click();
  await sees("log", '[data-field="log"] .problem');
  assert.equal(await page.locator("#state textarea").inputValue(), "[1]");
});

test("an enum's variants are buttons, and Edit starts from the question's text", async (t) => {
  const { press, ready, button, box, start, shows, status } = await native.open(t, { graph: "asker" });
  await start({ topic: "first" });
  await status("Waiting for an answer");
  await ready();
  await press("a", "Tab", "Enter");
  await shows("log", "Deny");
  await start({ topic: "owls" });
  await button("Edit…").click();
  assert.equal(await box("Edit").inputValue(), "about owls");
  await box("Edit").fill("bats");
  await button("Send").click();
  await shows("log", "edited to bats");
});

test("several questions are answered one by one", async (t) => {
  const { page, button, texts } = await native.open(t, { thread: await native.run("poll", {}) });
  const card = (voter) => page.locator("#questions .card", { hasText: voter });
  await button("Deny", card("bob")).click();
  await card("bob").waitFor({ state: "detached" });
  await button("Approve", card("ann")).click();
  await texts('[data-field="log"] li', ["ann: true", "bob: false"]);
});

test("a thread keeps the assistant that it was started with", async (t) => {
  const { assistant_id } = await langgraph.call("/assistants", { graph_id: "asker", name: "Strict" });
  const { box, button, start, status, place } = await langgraph.open(t, { graph: "asker" });
  await box("Assistant for new threads").selectOption("Strict");
  await start({ topic: "owls" });
  await status("Waiting for an answer");
  await box("Assistant for new threads").selectOption("Default assistant");
  await button("Approve").click();
  await status("Finished");
  const runs = await langgraph.call(`/threads/${place().thread}/runs`);
  assert.deepEqual(
    runs.map((run) => run.assistant_id),
    [assistant_id, assistant_id],
  );
});
