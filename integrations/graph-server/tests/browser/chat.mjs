// Talking to an agent, and users' text staying text.
import assert from "node:assert/strict";
import { test } from "node:test";
import { PHONE, eventually } from "./page.mjs";
import { inBothDialects, langgraph, native } from "./servers.mjs";

const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";

inBothDialects(
  "a conversation has speakers, images, usage, and calls to approve, edit and reject",
  async (t, { open }) => {
    const { page, button, box, say, sees, texts, status, photograph } = await open(t, { graph: "clerk" });
    await page
      .locator("#chat [type=file]")
      .setInputFiles({ name: "dot.png", mimeType: "image/png", buffer: Buffer.from(PIXEL, "base64") });
    await button("Remove image 1").waitFor();
    await say("Hello");
    // The first message may still be on its way, so this one may have to wait for its turn.
    await say("pay Ann Bob Cy");
    await status("Waiting for an answer");
    await texts(".message > header .title", ["User", "clerk", "User", "clerk"]);
    assert.equal(await page.locator(".message.user img").evaluate((image) => image.naturalWidth), 1);
    assert.match(await page.locator(".message.assistant header").first().innerText(), /\d+ in · 3 out/);

    const [ann, bob, cy] = [0, 1, 2].map((index) => page.locator(".request").nth(index));
    await button("Approve", ann).click();
    await button("Edit…", bob).click();
    await box("pounds").fill("7");
    await button("Approve as edited").click();
    await cy.getByLabel("Reason").fill("Not today");
    await photograph("calls");
    await button("Reject", cy).click();
    await status("Finished");
    const results = await page.locator(".call .result").allInnerTexts();
    assert.equal(results.length, 3);
    for (const [index, result] of [/^Paid 5 to Ann/, /^Paid 7 to Bob/, /rejected.*Not today/].entries())
      assert.match(results[index], result);
    await texts(".message.assistant .markdown", ["You said:\n\nHello", "That is settled."]);
    await sees(/\d+ in · 3 out/, "#timeline .run:last-child .task");

    await button("Edit messages").click();
    await box("messages 2.content").fill("Good day");
    await button("Save").click();
    await texts(".message.assistant .markdown", ["Good day", "That is settled."]);
    assert.deepEqual(await page.locator(".call .result").allInnerTexts(), results);
  },
);

inBothDialects("a reply streams, without the tokens of its failed attempt", async (t, { open }) => {
  const { page, box, button, say, sees, texts, status } = await open(t, { graph: "stammer" });
  await say("Hello");
  for (const isReloaded of [false, true]) {
    if (isReloaded) await page.reload();
    await texts(".message.assistant .markdown", ["This is try 2"]);
    await texts("#timeline .tokens", ["This is try 2"]);
    await sees("attempt 2", "#timeline");
    await sees("the line went dead", "#timeline");
  }
  await say("Are you there?");
  await sees("This will be sent when the run has finished.");
  await button("Stop").click();
  await status("Stopped before stammer");
  await texts(".message .text, .message .markdown", ["Hello"]);
  assert.equal(await box("Message").inputValue(), "Are you there?");
});

test("a call is found and approved on a phone", async (t) => {
  const thread = await langgraph.run("clerk", { messages: ["pay Dee"] });
  const { page, button, sees } = await langgraph.open(t, { graph: "writer" }, PHONE);
  await button("Waiting").tap();
  await page.locator(`#threads .row[title="${thread}"]`).tap();
  const { x, y, width, height } = await button("Approve").boundingBox();
  assert.ok(height >= 44 && x + width <= PHONE.viewport.width && y + height <= PHONE.viewport.height);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), PHONE.viewport.width);
  await button("Approve").tap();
  await sees("Paid 5 to Dee.", "#chat");
});

const MARKUP =
  "<b id=injected>bold</b><img src=x onerror=\"document.title='injected'\"><script>document.title='injected'</script>";

async function assertInert(page) {
  assert.equal(await page.locator("#injected, body script, img[src=x]").count(), 0);
  assert.equal(await page.title(), "Graph Studio");
}

test("Markdown is drawn, and its HTML, scripts and images stay text", async (t) => {
  const { page, say, sees, texts } = await langgraph.open(t, { graph: "clerk" });
  const markdown = [
    "**Strong** `<i>` [safe](https://example.com/) [unsafe](javascript:alert(1)) ![leak](https://example.com/a.png)",
    "- one\n- two",
    "| a |\n| - |\n| b |",
    MARKUP,
    `<div>\n${MARKUP}\n</div>`,
  ];
  await say(markdown.join("\n\n"));
  await sees("</div>", ".markdown");
  await texts(".markdown :is(strong, code, li, td)", ["Strong", "<i>", "one", "two", "b"]);
  await texts(".markdown a", ["safe", "Image: leak"]);
  await eventually(async () => (await page.locator(".markdown").innerText()).split(MARKUP).length, 3);
  assert.equal(await page.locator(".markdown img").count(), 0);
  await assertInert(page);
});

test("markup in state, tokens, questions, labels and errors stays text", async (t) => {
  const { page, box, start, sees, light } = await native.open(t, { graph: "nested" });
  await start({ topic: MARKUP });
  for (const place of ['[data-field="topic"]', "#timeline", "#questions", "#threads"])
    await sees(MARKUP, place);
  await assertInert(page);

  await box("Graph").selectOption("broken");
  await light("flaky", "");
  await start({ topic: MARKUP });
  await sees(MARKUP, ".failure");
  await light("flaky", "failed");
  await assertInert(page);

  await page.evaluate(
    (thread) => (location.hash = `thread=${thread}`),
    await native.run("tour", { cities: [MARKUP] }),
  );
  await sees("<b id=injected>", "#timeline .label");
  await assertInert(page);
});
