// Breakpoints, steps and edits, and watching a run.
import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually } from "./page.mjs";
import { inBothDialects, langgraph, native } from "./servers.mjs";

test("it works from the keyboard alone", async (t) => {
  const { page, press, ready, status, shows, light, viewing } = await native.open(t, { graph: "writer" });
  await light("plan", "");
  await press("g", "Tab", "Enter", "n");
  await page.keyboard.type("owls");
  await press("Control+Enter");
  await status("Paused before write");
  await light("plan", "last");
  await light("write", "next");
  await ready();

  await press("e", "Tab", "Enter", "Control+a");
  await page.keyboard.type("in six scenes");
  await press("Control+Enter");
  await shows("plan", "in six scenes");
  await page.locator('[data-field="plan"] header button:focus').waitFor();
  await press("c");
  await status("Finished");
  await shows("draft", "A story in six scenes");

  await press("h", "ArrowDown", "ArrowDown", "Enter");
  await shows("plan", "about owls");
  await press("s", "Enter");
  await shows("draft", "A story about owls");
  await ready();
  await press("#", "1", "Enter");
  await viewing(1);
});

inBothDialects("a subgraph opens, takes a breakpoint and is lit", async (t, { open }) => {
  const { button, start, status, light, sees, texts, photograph } = await open(t, { graph: "nested" });
  await button("Subgraph team").click();
  await button("Pause before team:write").click();
  await start({ topic: "owls" });
  await status("Paused before team:write");
  await light("team:write", "next");
  await light("team:plan", "last");
  await sees("about owls", "#state");
  await texts("#timeline .title", ["team", "team › plan"]);
  await photograph("subgraph");
  await button("Continue").click();
  await status("Waiting for an answer");
  await button("Subgraph editors").click();
  await light("editors:review", "next");
});

test("an answer does not end stepping", async (t) => {
  const { page, button, start, status, sees } = await langgraph.open(t, { graph: "booking" });
  await start({}, "Take one step");
  await status("Paused before confirm");
  await button("Step").click();
  await sees("Book the hotel?", "#questions");
  await page.reload();
  await button("Approve").click();
  await sees("Pay now?", "#questions");
  await button("Approve").click();
  await status("Paused before finish");
});

test("a run says that it cannot take a new breakpoint, and takes it once it is stopped and continued", async (t) => {
  const { page, button, start, status, light, edit, shows, sees } = await native.open(t, {
    graph: "sleeper",
  });
  await start({ amount: "3600" });
  await light("nap", "running");
  await page.reload();
  await light("nap", "running");
  await sees("napping", "#timeline");
  await button("Pause before write").click();
  await sees("Your breakpoint before write does not apply to this run.");
  await button("Stop").click();
  await status("Stopped before nap");
  await edit("amount", "0");
  await shows("amount", /^0$/);
  await button("Continue").click();
  await status("Paused before write");
  await page.locator("#timeline .run:last-child .done .time", { hasText: /\d.* m?s$/ }).waitFor();
});

inBothDialects(
  "editing the list before a fan-out changes its tasks, which have their arguments as labels",
  async (t, { run, open }) => {
    const thread = await run("tour", { cities: ["Oslo", "Rome"] }, { interrupt_before: ["visit"] });
    const { button, box, sees, shows, texts, photograph } = await open(t, { thread });
    await button("Edit cities").click();
    await box("cities 2").fill("Lima");
    await button("Add to cities").click();
    await box("cities 3").fill("Pune");
    await box("Choose the next step again").uncheck();
    await sees("The tasks of visit keep the arguments that they have.");
    await box("Choose the next step again").check();
    await photograph("editor");
    await button("Save").click();
    await shows("cities", "Pune");
    await button("Continue").click();
    await texts('[data-field="log"] li', ["saw Oslo", "saw Lima", "saw Pune"]);
    await texts("#timeline .label", ["Oslo", "Lima", "Pune"]);
  },
);

test("a large graph follows its running node", async (t) => {
  const { page, start, light } = await native.open(t, { graph: "tall" });
  const isInSight = async () => {
    const [node, frame] = await Promise.all(
      ['[data-node="hang"]', "#graph .scroll"].map((each) => page.locator(each).boundingBox()),
    );
    return node.y >= frame.y && node.y + node.height <= frame.y + frame.height;
  };
  assert.equal(await isInSight(), false);
  await start({});
  await light("hang", "running");
  await eventually(isInSight, true);
});

test("a transcript is copied, and the thread is deleted", async (t) => {
  const thread = await native.run("writer", { topic: "owls" });
  const { page, button, place } = await native.open(t, { thread }, { permissions: ["clipboard-read"] });
  await button("Transcript").click();
  await button("Copy").click();
  await button("Copied").waitFor();
  const { transcript } = await native.call(`/threads/${thread}/transcript`);
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), transcript);
  await button("Close").click();

  await button("Delete thread").click();
  await button("Delete").click();
  await eventually(place, { graph: "writer" });
  assert.deepEqual(await native.call("/threads/search", { ids: [thread] }), []);
});
