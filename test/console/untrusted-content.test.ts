import { once } from "node:events";
import { createServer } from "node:http";
import { expect, test } from "vitest";
import { safeFileName } from "../../dist/client/messages/files.js";
import { echo, served } from "../support/served.ts";
import { openChat } from "./chat-page.ts";

test("an agent's content runs nothing and requests nothing", async (context) => {
  const requested: string[] = [];
  const outside = createServer((request, response) => response.end(String(requested.push(request.url))));
  await once(outside.listen(0, "127.0.0.1"), "listening");
  context.onTestFinished(() => void outside.close());
  const far = `http://127.0.0.1:${outside.address().port}`;
  const script = `top.ran = true; fetch('${far}/script')`;
  const html = `<script>${script}</script><img src="${far}/img" onerror="${script}"><link rel="stylesheet" href="${far}/css">`;
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="${script}"><image href="${far}/svg"/></svg>`;
  const links = ["javascript:top.ran=1", "JaVa&#x53;cript:top.ran=1", "data:text/html,x", "/api/file", "//x", "#/wire"];
  const parts = [
    { text: `${html}\n\nInline ${html} &lt;b&gt; ![logo](${far}/image) [good](${far}/page)` },
    { text: links.map((link) => `[bad](${link})`).join(" ") },
    { text: `${">".repeat(20_000)} deep` },
    { text: `${"|a".repeat(20_000)}\n${"|-".repeat(20_000)}\n${"b\n".repeat(3_000)}` },
    { text: html, mediaType: "text/html" },
    { raw: Buffer.from(html), filename: "../../.page\u202e.html", mediaType: "text/html" },
    { raw: Buffer.from(svg), filename: "drawing.svg", mediaType: "image/svg+xml" },
    { url: `${far}/remote.png`, mediaType: "image/png" },
    { url: "javascript:top.ran=1", filename: "link" },
    { data: { [html]: html } },
  ];
  const { url } = await served({ ...echo, description: html, run: (task) => task.fail(parts) });
  const { page, button, reply, say, goTo, download } = await openChat(context, url);
  // What the page's policy would block counts too: the content must be inert without it.
  const attempts: string[] = [];
  page.on("request", (request) => /^(data|blob):|\/assets\/logo/.test(request.url()) || attempts.push(request.url()));
  page.on("console", (line) => line.text().includes("Content Security Policy") && attempts.push(line.text()));
  await say("Go");
  await button("Preview").click();
  await reply.locator(".file pre").waitFor();
  await reply.getByRole("img", { name: "drawing.svg" }).evaluate((image) => image.decode());

  expect(await reply.textContent()).toContain(`Inline ${html} <b>`);
  expect(await reply.locator("script, link, iframe, object, b, img:not([src^='data:'])").count()).toBe(0);
  const anchors = await reply.locator(".parts a").evaluateAll((all) => all.map((a) => [a.href, a.target, a.rel]));
  expect(anchors.filter(([href]) => !href.startsWith(`${far}/`))).toEqual([]);
  expect(anchors).toContainEqual([`${far}/page`, "_blank", "noopener noreferrer nofollow"]);
  expect(await download("page.html")).toEqual({ name: "page.html", text: html });
  await goTo("Wire");
  await page.locator(".wire-event summary").last().click();
  await page.locator(".wire-event pre").last().waitFor();
  expect({ ran: await page.evaluate(() => window.ran), requested, attempts }).toEqual({ requested: [], attempts: [] });

  await goTo("Try");
  await download("remote.png");
  expect(requested).toEqual(["/remote.png"]);
});

test.each([
  ["Résumé 2030.pdf", "Résumé 2030.pdf"],
  ["C:\\Users\\me\\.bashrc", "bashrc"],
  ["photo\u202egnp.exe", "photognp.exe"],
  ["a:b?.txt. ", "a_b_.txt"],
  ["NUL.txt", "_NUL.txt"],
  ["..", "file"],
  [undefined, "file"],
  [`${"a".repeat(5000)}.csv`, `${"a".repeat(56)}.csv`],
])("a file's name is made safe (%#)", (name, safe) => {
  expect(safeFileName(name)).toBe(safe);
});
