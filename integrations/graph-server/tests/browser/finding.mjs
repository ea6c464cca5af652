// Finding threads and checkpoints, on a server that has very many.
import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually } from "./page.mjs";
import { native, server } from "./servers.mjs";

/** It has the threads `old-0` to `old-9999` of the graph `tour`, and the thread `long` of 10,000 steps. */
const large = server("large");
const TITLES = "#threads .title";

test("a wrong token is called wrong, and a link still leads to its place", async (t) => {
  const thread = await native.run("writer", { topic: "owls" });
  const { box, press, sees, viewing } = await native.open(t, { thread, checkpoint: 2 }, { token: null });
  await box("Token").fill("guess");
  await press("Enter");
  await sees("That token is wrong.");
  await box("Token").fill("secret");
  await press("Enter");
  await viewing(2);
});

test("10,000 threads are paged, and searched by id, text, status, graph and date", async (t) => {
  const paused = await large.run("tour", { cities: ["Timbuktu"] }, { interrupt_before: ["visit"] });
  const asking = await large.run("booking", {});
  const sleeping = await large.run("rest", {});
  const { page, button, box, sees, texts, status } = await large.open(t, { graph: "tour" });
  const search = async (text) => {
    await box("Search threads").fill(text);
    await box("Search threads").press("Enter");
  };
  const seen = new Set();
  for (let pages = 1; pages <= 22; pages++) {
    await eventually(async () => {
      for (const title of await page.locator(TITLES).allInnerTexts()) seen.add(title);
      return seen.size;
    }, 50 * pages);
    await button("Older threads").click();
  }

  await search("old-7777");
  await texts(TITLES, ["old-7777"]);
  await search("timbuk");
  await texts(TITLES, [paused]);
  await search("");
  await page.getByText("Filters").click();
  await box("Status").selectOption("paused");
  await texts(TITLES, [paused]);
  await box("Graphs to search").selectOption("All graphs");
  await texts(TITLES, [sleeping, asking, paused]);
  await box("Updated to").fill("2001-01-01");
  await sees("No thread matches.");
  await box("Updated to").fill("9001-01-01");
  await box("Updated from").fill("2001-01-01");
  await texts(TITLES, [sleeping, asking, paused]);
  await page.getByText(sleeping).click();
  await status("Sleeping");

  await button("Waiting").click();
  await texts(TITLES, [asking, paused]);
  await sees("confirm asks: Book the hotel?", "#threads");
  await button("Wake now").click();
  await status("Finished");
});

test("any step of 10,000 is reached at once, Back works, and an edit lands where it is shown", async (t) => {
  const { page, box, button, shows, edit, viewing, checkpoint, place } = await large.open(t, {
    thread: "long",
  });
  const jump = async (number) => {
    await box("Go to checkpoint").fill(String(number));
    await box("Go to checkpoint").press("Enter");
    await viewing(number);
  };
  await viewing(10_001);
  await jump(4321);
  await shows("count", /^4320$/);
  assert.deepEqual(place(), { thread: "long", graph: "counter", checkpoint: "4321" });
  await button("Older checkpoints").click();
  await checkpoint(4200).waitFor();
  await jump(2);
  await page.goBack();
  await checkpoint(4321).and(page.locator("[aria-current=true]")).waitFor();

  await edit("title", "a branch", "Save as a branch");
  await viewing(10_002);
  await shows("count", /^4320$/);
  await large.call("/threads/long/state", { values: { title: "from elsewhere" } });
  await checkpoint(10_003).waitFor();
  await shows("title", "from elsewhere");
  await page.locator("#history .branch", { hasText: "from #4321" }).waitFor();
});

test("a history with dozens of branches can be read", async (t) => {
  const thread = await native.run("writer", { topic: "owls" });
  for (let branch = 2; branch <= 40; branch++)
    await native.call(`/threads/${thread}/state`, { checkpoint_id: "2", values: { plan: `plan ${branch}` } });
  const { page, box, shows, sees, texts, checkpoint, photograph } = await native.open(t, { thread });
  await box("Branch").selectOption("Branch 17, up to #19");
  await shows("plan", "plan 17");
  await texts("#history .row:not(.aside) .time", ["#19", "#2", "#1"]);
  await sees("39 forks", "#history");
  await photograph("branches");
  assert.ok(
    (await checkpoint(19).boundingBox()).width < (await page.locator("#history").boundingBox()).width,
  );
});
