import { type ConsoleAgent, type ConsoleHub, serveConsole } from "holdfast-a2a/console";
import { expect, type TestContext } from "vitest";
import { openPage } from "../support/chromium.ts";

/**
 * The console for these agents, opened at `view`. The test fails if the page throws, breaks its content security
 * policy, or asks for anything at another address.
 */
export async function openConsole(
  context: TestContext,
  agents: string | ConsoleAgent | ConsoleAgent[],
  view = "",
  hub?: ConsoleHub,
) {
  const server = await serveConsole(agents, { port: 0, hub });
  context.onTestFinished(server.close);
  const page = await openPage(context);
  const { origin } = new URL(server.url);
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (line) => /Content Security Policy/.test(line.text()) && faults.push(line.text()));
  page.on("request", (request) => {
    if (/^https?:/.test(request.url()) && new URL(request.url()).origin !== origin) faults.push(request.url());
  });
  context.onTestFinished(() => expect(faults).toEqual([]));
  // The first address may hold the key to the console's credentials.
  if (server.url.includes("#")) await page.goto(server.url);
  await page.goto(`${origin}/#/${view}`);
  return {
    page,
    server,
    button: (name: string) => page.getByRole("button", { name, exact: true }),
    card: (name: string) => page.getByRole("region", { name, exact: true }),
    goTo: (name: string) => page.getByRole("navigation", { name: "Views" }).getByRole("link", { name }).click(),
  };
}
