// Opens the studio in headless Chromium. CHROMIUM is its path, and NODE_PATH leads to playwright-core.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { after } from "node:test";

const { chromium } = createRequire(import.meta.url)("playwright-core");
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM,
  args: ["--disable-gpu", "--disable-quic"],
});
after(() => browser.close());

/** The test fails if the page throws, breaks its content policy or asks any other server. */
export async function openStudio(test, url, graph) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 880 } });
  page.setDefaultTimeout(60_000);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on(
    "console",
    (message) => message.text().includes("Content Security Policy") && faults.push(message.text()),
  );
  page.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
  test.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(`${url}#graph=${graph}`);

  const button = (name, within = page) => within.getByRole("button", { name, exact: true });
  const studio = {
    page,
    button,
    status: (text) => page.locator("#status").getByText(text, { exact: true }).waitFor(),
    light: (node, light) => page.locator(`[data-node="${node}"][data-light="${light}"]`).waitFor(),
    field: (name) => page.locator(`[data-field="${name}"] .value`),
    shows: (name, text) => studio.field(name).getByText(text).first().waitFor(),
    activity: page.locator("#activity"),
    checkpoints: page.locator("#history .row"),

    async start(fields) {
      await page.locator(".node").first().waitFor();
      await button("New thread").click();
      await page.getByText("Other fields").click();
      for (const [name, text] of Object.entries(fields))
        await page.locator(`dialog [name="${name}"]`).fill(text);
      await button("Start").click();
    },

    async open(checkpoint) {
      const id = await checkpoint.getAttribute("data-key");
      await checkpoint.click();
      await page.locator("#viewing").getByText(`#${id}`, { exact: true }).waitFor();
    },

    async edit(name, text, save = "Save") {
      await button(`Edit ${name}`).click();
      await page.getByRole("textbox", { name, exact: true }).fill(text);
      await button(save).click();
    },

    /** Keeps a picture if SCREENSHOTS names a folder. */
    async photograph(name) {
      if (process.env.SCREENSHOTS)
        await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png`, animations: "disabled" });
    },
  };
  return studio;
}
