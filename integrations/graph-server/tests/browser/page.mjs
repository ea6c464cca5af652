// Drives the studio in headless Chromium. CHROMIUM is its path, and NODE_PATH leads to playwright-core.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { after } from "node:test";
import { fileURLToPath } from "node:url";

const { chromium } = createRequire(import.meta.url)("playwright-core");
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM,
  args: ["--disable-gpu", "--disable-quic"],
});
after(() => browser.close());

export const PHONE = {
  viewport: { width: 390, height: 760 },
  hasTouch: true,
  isMobile: true,
  deviceScaleFactor: 2,
};
const PATIENCE_MS = Number(process.env.PATIENCE_MS ?? 60_000);

/** Waits until `read` gives `expected`. */
export async function eventually(read, expected) {
  for (const deadline = Date.now() + PATIENCE_MS; ; await new Promise((resolve) => setTimeout(resolve, 50))) {
    try {
      return assert.deepEqual(await read(), expected);
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** The server's API, as another client uses it. */
export function client(url, token) {
  const headers = token ? { authorization: `Bearer ${token}` } : {};
  async function call(path, body, method = body ? "POST" : "GET") {
    const response = await fetch(url + path, { method, headers, body: body && JSON.stringify(body) });
    const text = await response.text();
    assert.ok(response.ok, `${path}: ${text}`);
    return text && JSON.parse(text);
  }
  /** Starts a run on a new thread, and gives the thread's id. */
  const starter = (route) => async (graph, input, more) => {
    const id = crypto.randomUUID();
    await call(`/threads/${id}/${route}`, { assistant_id: graph, input, if_not_exists: "create", ...more });
    return id;
  };
  return { call, run: starter("runs/wait"), launch: starter("runs") };
}

/**
 * Opens a browser profile, and gives a function that opens a tab at some place of the studio. The test fails if a
 * page throws, breaks its content policy or asks any other server.
 */
export async function openBrowser(test, url, { token, ...options } = {}) {
  const context = await browser.newContext({
    viewport: { width: 1440, height: 880 },
    reducedMotion: "reduce",
    ...options,
  });
  context.setDefaultTimeout(PATIENCE_MS);
  const faults = [];
  context.on("weberror", (error) => faults.push(error.error().stack));
  context.on(
    "console",
    (message) => /Content Security Policy|Trusted/.test(message.text()) && faults.push(message.text()),
  );
  context.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
  if (token)
    await context.addInitScript((token) => location.host && sessionStorage.setItem("token", token), token);
  // With FROM_DISK, a change to the page needs no new build of the server.
  if (process.env.FROM_DISK)
    await context.route(/\/studio\/.*\.(js|css)$/, (route) => {
      const name = route.request().url().split("/studio/")[1];
      return route.fulfill({ path: fileURLToPath(new URL(`../../studio/${name}`, import.meta.url)) });
    });
  test.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  return async (place) => {
    const page = await context.newPage();
    await page.goto(`${url}#${new URLSearchParams(place)}`);
    return drive(page);
  };
}

function drive(page) {
  const button = (name, within = page) => within.getByRole("button", { name, exact: true });
  const box = (name) => page.getByLabel(name, { exact: true });
  const studio = {
    page,
    button,
    box,
    sees: (text, within = "body") => page.locator(within).getByText(text).first().waitFor(),
    status: (text) => page.locator("#status").getByText(text, { exact: true }).waitFor(),
    light: (node, light) => page.locator(`[data-node="${node}"][data-light="${light}"]`).waitFor(),
    field: (name) => page.locator(`[data-field="${name}"] .value`),
    shows: (name, text) => studio.field(name).getByText(text).first().waitFor(),
    viewing: (number) => page.locator("#viewing").getByText(`#${number}`, { exact: true }).waitFor(),
    texts: (selector, expected) => eventually(() => page.locator(selector).allInnerTexts(), expected),
    checkpoint: (number) => page.locator(`[data-checkpoint="${number}"]`),
    place: () => Object.fromEntries(new URLSearchParams(new URL(page.url()).hash.slice(1))),

    /** Unlike a click, a key does not wait until the thread can be acted on. */
    ready: () => page.locator('[aria-label="New input"][aria-disabled="false"]').waitFor(),

    async press(...keys) {
      for (const key of keys) await page.keyboard.press(key);
    },

    async start(fields, how = "Start") {
      await button("New thread").click();
      for (const [name, text] of Object.entries(fields)) await box(name).fill(text);
      await button(how).click();
    },

    async say(text) {
      await box("Message").fill(text);
      await box("Message").press("Enter");
    },

    async edit(name, text, save = "Save") {
      await button(`Edit ${name}`).click();
      await box(name).fill(text);
      await button(save).click();
    },

    /** Makes the tab think that it is hidden, so that it keeps showing what it has now. */
    fallBehind: () =>
      page.evaluate(async () => {
        Object.defineProperty(document, "hidden", { value: true, configurable: true });
        await (await import(new URL("studio/model/sync.js", location))).refresh();
      }),

    /** Keeps a picture if SCREENSHOTS names a folder. */
    async photograph(name) {
      if (process.env.SCREENSHOTS)
        await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png`, animations: "disabled" });
    },
  };
  return studio;
}
