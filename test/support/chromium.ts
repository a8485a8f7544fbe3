import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, chromium, type Page } from "playwright-core";
import type { TestContext } from "vitest";

const MISSING = "Chromium is not on the PATH. Install it with `apt install chromium`, or set CHROMIUM to its program.";

function findChromium(): string | undefined {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const programs = ["chromium", "chromium-browser"].flatMap((name) => folders.map((folder) => join(folder, name)));
  return process.env.CHROMIUM ?? programs.find(existsSync);
}

/** A headless Chromium, which its caller closes. Without Chromium, the test is skipped. */
export function launchChromium({ skip }: Pick<TestContext, "skip">): Promise<Browser> {
  const executablePath = findChromium();
  if (!executablePath) {
    if (process.env.HOLDFAST_TEST_NO_SKIP === "1") throw new Error(MISSING);
    console.warn(MISSING);
    skip(MISSING);
  }
  const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];
  return chromium.launch({ executablePath, args });
}

/** A page in a Chromium that lasts for one test. */
export async function openPage(context: Pick<TestContext, "skip" | "onTestFinished">): Promise<Page> {
  const browser = await launchChromium(context);
  context.onTestFinished(() => browser.close());
  return browser.newPage();
}
