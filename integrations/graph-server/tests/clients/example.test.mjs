// The chat example, started as a user starts it. CHAT is the path of its program.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { test } from "node:test";

import { launch } from "./browser.mjs";

test("the example sends, calls tools, approves, edits, regenerates and switches branches", async (context) => {
  const { GRAPH_MODEL, ...env } = process.env;
  const chat = spawn(process.env.CHAT, ["--port", "0"], { env, stdio: ["ignore", "pipe", "inherit"] });
  context.after(() => chat.kill());
  const [printed] = await Promise.race([once(chat.stdout, "data"), once(chat, "exit")]);
  const browser = await launch();
  context.after(() => browser.close());

  const page = await browser.newPage({ viewport: { width: 860, height: 720 } });
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("request", (request) => new URL(request.url()).hostname === "127.0.0.1" || faults.push(request.url()));
  const button = (name) => page.getByRole("button", { name, exact: true });
  const reply = (text) => page.locator("article.ai", { hasText: text, has: button("Regenerate") });
  async function send(text, label = "Message") {
    const box = page.getByRole("textbox", { name: label, exact: true });
    await box.fill(text);
    await page.locator("form", { has: box }).getByText("Send").click();
  }

  await page.goto(String(printed).trim());
  await send("What is the weather in Oslo?");
  await page.getByText('weather({"place":"Oslo"})').waitFor();
  await reply("sunny in Oslo").getByText("Regenerate").click();
  await reply("sunny in Oslo").getByText("2 of 2").waitFor();

  await button("Edit").click();
  await send("What is the weather in Rome?", "Edited message");
  await reply("sunny in Rome").waitFor();
  assert.equal(await page.getByText("Oslo").count(), 0);

  await send("Book a table at Luigi’s");
  await button("Approve").waitFor();
  await page.reload();
  await button("Approve").waitFor();
  if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/chat.png` });
  await button("Approve").click();
  await reply("Luigi’s is booked").waitFor();

  await button("Previous branch").click();
  await reply("sunny in Oslo").waitFor();
  await send("Book a table at Maaemo");
  await button("Reject").click();
  await reply("I will leave it").waitFor();
  assert.deepEqual(await page.locator(".human p").allTextContents(), [
    "What is the weather in Oslo?",
    "Book a table at Maaemo",
  ]);
  assert.deepEqual(faults, []);
});
