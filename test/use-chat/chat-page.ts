import { randomUUID } from "node:crypto";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "vite";
import { afterAll, expect, onTestFinished } from "vitest";
import { mockServer } from "../client/mock-agent.ts";
import { launchChromium } from "../support/chromium.ts";
import { eventually, served } from "../support/served.ts";

const HOOKS = { 6: "@ai-sdk/react", 7: "ai-sdk-react-7" };
export const VERSIONS = [6, 7];
const TYPES = { html: "text/html", js: "text/javascript", css: "text/css" };

/** The files of a page that Vite has built with this version of the AI SDK, by their paths. */
export async function buildPage(folder, version, config = {}) {
  const hooks = createRequire(import.meta.url).resolve(`${HOOKS[version]}/package.json`);
  const alias = { "@ai-sdk/react": dirname(hooks), ai: dirname(createRequire(hooks).resolve("ai/package.json")) };
  const root = fileURLToPath(new URL(folder, import.meta.url));
  const { output } = await build({
    root,
    logLevel: "error",
    resolve: { alias },
    build: { write: false, reportCompressedSize: false },
    ...config,
  });
  return new Map(output.map(({ fileName, code, source }) => [`/${fileName}`, code ?? source]));
}

/** @param files Gives the page's files. */
export function serveSite(files) {
  return mockServer(({ path, response }) => {
    const name = path === "/" ? "/index.html" : path;
    response.writeHead(200, { "content-type": TYPES[name.split(".").at(-1)] ?? "text/plain" }).end(files().get(name));
  });
}

const builds = {};

/** A file's tests share the browser and reuse its pages, since either takes longer to open than a test takes to run. */
let browser;
const idlePages = [];
afterAll(() => browser?.close());

/** A page that shares no storage with any other, or with an earlier test. */
export async function openPage(context) {
  browser ??= await launchChromium(context);
  const page = idlePages.pop() ?? (await browser.newPage());
  onTestFinished(async () => {
    await page.unrouteAll({ behavior: "ignoreErrors" });
    await page.context().setOffline(false);
    await page.evaluate("window.root?.unmount?.(), localStorage.clear()");
    page.removeAllListeners("pageerror");
    idlePages.push(page);
  });
  return page;
}

/** A chat in Chromium. Any error that the page does not catch fails the test. */
export async function visit(page, site, settings) {
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  onTestFinished(() => expect(errors).toEqual([]));
  const mounted = () => page.getByLabel("Message").waitFor();
  await page.goto(settings ? `${site.url}/#${encodeURIComponent(JSON.stringify(settings))}` : site.url);
  await mounted();
  const read = (code) => page.evaluate(code);
  /** Each message as one line, as a person sees it. */
  const transcript = () =>
    read(`[...document.querySelectorAll("article:not(:empty)")].map((each) =>
      each.className + ": " + [...each.children].map((part) => part.innerText.replace(/\\s+/g, " ")).join(" | "))`);
  return {
    page,
    read,
    click: (name) => page.getByRole("button", { name }).click(),
    async say(text) {
      await page.getByLabel("Message").fill(text);
      await page.keyboard.press("Enter");
    },
    /** A status of `busy` is either of `submitted` and `streaming`. */
    shows: (lines, status = "ready") =>
      eventually(async () => {
        const now = (await read("chat.status")).replace(/submitted|streaming/, "busy");
        const error = status === "error" ? undefined : await read("chat.error?.stack");
        expect({ lines: await transcript(), status: now, error }).toEqual({ lines, status });
      }),
    notes: (role, text) => eventually(async () => expect(await page.getByRole(role).innerText()).toMatch(text)),
    async reload() {
      await page.reload();
      await mounted();
    },
  };
}

/** A page's site, and a browser to visit it with. */
export async function openSite(context, version) {
  const page = await openPage(context);
  builds[version] ??= buildPage("page", version);
  const files = await builds[version];
  return { page, site: await serveSite(() => files) };
}

/** Serves an agent, and opens a chat with it. */
export async function openChat(context, version, agent, settings = {}) {
  const { page, site } = await openSite(context, version);
  const server = await served({ name: "assistant", description: "Helps", ...agent }, { cors: [site.url] });
  const all = { agent: server.url, id: randomUUID(), ...settings };
  const client = await server.client({ token: all.token });
  /** The states of the chat's tasks, oldest first. */
  const states = async () =>
    (await client.listTasks({ contextId: all.id })).tasks.map(({ status }) => status.state.slice(11)).reverse();
  /** The same chat in a browser that shares no storage with the first. */
  const elsewhere = async (other) => visit(await openPage(context), site, { ...all, ...other });
  return { ...(await visit(page, site, all)), id: all.id, server, client, states, elsewhere };
}
