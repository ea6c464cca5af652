// What is shown is what is acted on.
import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually } from "./page.mjs";
import { inBothDialects, langgraph, native } from "./servers.mjs";

const REFUSED = "Nothing was done, because the thread had changed.";

test("a second tab follows an answer, and one that has fallen behind cannot answer the next question", async (t) => {
  const thread = await langgraph.run("booking", {});
  const open = await langgraph.browse(t);
  const [late, watching, first] = [await open({ thread }), await open({ thread }), await open({ thread })];
  await late.sees("Book the hotel?", "#questions");
  await watching.sees("Book the hotel?", "#questions");
  await late.fallBehind();
  await first.button("Approve").dblclick();
  await watching.sees("Pay now?", "#questions");

  await late.button("Approve").click();
  await late.sees(REFUSED);
  await late.sees("Pay now?", "#questions");
  await late.button("Deny").click();
  await watching.texts('[data-field="log"] li', ["Book the hotel? true", "Pay now? false"]);
});

inBothDialects(
  "a stale continue is refused, though a subgraph's steps make no checkpoint",
  async (t, { run, call, open }) => {
    const pauses = { interrupt_before: ["inner:two", "inner:three"] };
    const thread = await run("outer", {}, pauses);
    const { status, button, sees, fallBehind, shows } = await open(t, { thread });
    await status("Paused before inner:two");
    await fallBehind();
    await call(`/threads/${thread}/runs/wait`, { assistant_id: "outer", ...pauses });
    await button("Continue").click();
    await sees(REFUSED);
    await status("Paused before inner:three");
    await button("Continue").click();
    await shows("count", "3");
  },
);

test("the editor keeps what was typed through a refusal, a run and a look at the history", async (t) => {
  const thread = await native.run("writer", { topic: "owls" }, { interrupt_before: ["write"] });
  const { button, box, sees, shows, status, fallBehind, checkpoint, viewing } = await native.open(t, {
    thread,
  });
  await button("Edit plan").click();
  await box("plan").fill("my plan");
  await checkpoint(1).click();
  await viewing(1);
  await button("Back to head").click();
  await viewing(2);
  await fallBehind();
  await native.call(`/threads/${thread}/state`, { values: { plan: "their plan" } });
  await native.call(`/threads/${thread}/runs/wait`, { assistant_id: "writer" });
  await button("Save").click();
  await sees(REFUSED);
  await status("Finished");
  await sees("their plan", '[data-field="plan"] .card');
  assert.equal(await box("plan").inputValue(), "my plan");
  assert.equal((await native.call(`/threads/${thread}/state`)).values.plan, "their plan");
  await button("Keep my edit").click();
  await button("Save").click();
  await shows("plan", "my plan");
});

test("a double click on Continue stops nothing, and a slow click during a run is not lost", async (t) => {
  const thread = await native.run("ticker", { goal: 900 }, { interrupt_before: ["tick"] });
  const { page, button, status, viewing, checkpoint } = await native.open(t, { thread });
  const count = async () => (await native.call(`/threads/${thread}/state`)).values.count;
  await button("Continue").dblclick();
  await checkpoint(4).waitFor();

  await page.locator("#history .row").nth(2).hover({ force: true });
  await page.mouse.down();
  const pressed = await page.locator("#history .row:active").getAttribute("data-checkpoint");
  const later = (await count()) + 5;
  await eventually(async () => (await count()) > later, true);
  await page.mouse.up();
  await viewing(pressed);

  const runs = await native.call(`/threads/${thread}/runs`);
  assert.deepEqual(
    runs.map((run) => run.status),
    ["running", "success"],
  );
  await button("Stop").click();
  await status("Stopped before tick");
});

test("ten tabs watch running threads, and each can stop its own", async (t) => {
  const open = await langgraph.browse(t);
  const tabs = [];
  while (tabs.length < 10) {
    tabs.push(await open({ thread: await langgraph.launch("sleeper", { amount: 3600 }) }));
    await tabs.at(-1).light("nap", "running");
  }
  for (const { press } of tabs) await press("x");
  for (const { status } of tabs) await status("Stopped before nap");

  // A tab that is not in use still gets a run's events.
  await langgraph.call(`/threads/${tabs[0].place().thread}/runs`, { assistant_id: "sleeper" });
  await tabs[0].light("nap", "running");
});

test("continuing from an old checkpoint warns of its effects, and so does continuing from an edit there", async (t) => {
  const thread = await langgraph.run("writer", { topic: "owls" });
  const { button, sees, shows, edit, viewing, checkpoint } = await langgraph.open(t, {
    thread,
    checkpoint: 2,
  });
  await button("Continue").click();
  await sees("repeat their effects", "dialog");
  await button("Cancel").click();
  assert.equal((await langgraph.call(`/threads/${thread}/runs`)).length, 1);
  await edit("plan", "about bats", "Save as a branch");
  await viewing(4);
  await button("Continue").click();
  await button("Run again").click();
  await shows("draft", "A story about bats");
  await checkpoint(3).click();
  await shows("draft", "A story about owls");
});

test("a click that comes just as another client's change is drawn does nothing", async (t) => {
  const thread = await native.run("booking", {});
  const { page, sees, fallBehind } = await native.open(t, { thread });
  await sees("Book the hotel?", "#questions");
  await fallBehind();
  await native.call(`/threads/${thread}/runs/wait`, { assistant_id: "booking", command: { resume: true } });
  await page.evaluate(() => {
    const questions = document.querySelector("#questions");
    const click = () => questions.querySelector("button").click();
    new MutationObserver(click).observe(questions, { childList: true });
    delete document.hidden;
    document.dispatchEvent(new Event("visibilitychange"));
  });
  await sees(REFUSED);
  await sees("Pay now?", "#questions");
  assert.equal((await native.call(`/threads/${thread}/runs`)).length, 2);
});

test("a thread that another client deletes leaves the screen", async (t) => {
  const thread = await native.run("writer", {});
  const { status, sees, place } = await native.open(t, { thread });
  await status("Finished");
  await native.call(`/threads/${thread}`, undefined, "DELETE");
  await sees("there is no thread", "#notice");
  assert.deepEqual(place(), { graph: "writer" });
});
