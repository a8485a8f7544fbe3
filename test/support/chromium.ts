import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium, type Page } from "playwright-core";
import type { TestContext } from "vitest";

const MISSING = "Chromium is not on the PATH. Install it with `apt install chromium`, or set CHROMIUM to its program.";

function findChromium(): string | undefined {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const programs = ["chromium", "chromium-browser"].flatMap((name) => folders.map((folder) => join(folder, name)));
  return process.env.CHROMIUM ?? programs.find(existsSync);
}

/** A page in a headless Chromium that lasts for one test. Without Chromium, the test is skipped. */
export async function openPage({ skip, onTestFinished }: Pick<TestContext, "skip" | "onTestFinished">): Promise<Page> {
  const executablePath = findChromium();
  if (!executablePath) {
    if (process.env.HOLDFAST_TEST_NO_SKIP === "1") throw new Error(MISSING);
    console.warn(MISSING);
    skip(MISSING);
  }
  const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];
  const browser = await chromium.launch({ executablePath, args });
  onTestFinished(() => browser.close());
  return browser.newPage();
}
