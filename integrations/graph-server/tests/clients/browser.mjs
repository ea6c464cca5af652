// Headless Chromium, whose path is CHROMIUM. NODE_PATH leads to playwright-core.
import { createRequire } from "node:module";

const { chromium } = createRequire(import.meta.url)("playwright-core");

export const launch = () =>
  chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-gpu", "--disable-quic"] });
