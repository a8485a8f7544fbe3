import { readFileSync } from "node:fs";
import { inflateSync } from "node:zlib";
import { textOf } from "holdfast-a2a";
import { testAgent } from "holdfast-a2a/testing";
import { afterAll, expect, onTestFinished, test } from "vitest";
import data, { skills } from "../../examples/report/data.ts";
import { orchestrator } from "../../examples/report/orchestrator.ts";
import reporter from "../../examples/report/reporter.ts";
import { openPage } from "../support/chromium.ts";
import { makeFolder } from "../support/folder.ts";
import { start } from "../support/process.ts";
import { example } from "./offline.ts";

afterAll(() => skills.close());

function running(definition, options?) {
  const agent = testAgent(definition, options);
  onTestFinished(agent.close);
  return agent;
}

/** The lines of text that a PDF of pdfkit's draws. */
function linesOf(pdf) {
  const streams = Buffer.from(pdf)
    .toString("latin1")
    .matchAll(/\nstream\n(.*?)\nendstream/gs);
  const drawing = [...streams].map(([, bytes]) => inflateSync(Buffer.from(bytes, "latin1"))).join("");
  const hexOf = (line) => line.match(/(?<=<)\w+/g).join("");
  return drawing.match(/^\[.*\] TJ$/gm).map((line) => Buffer.from(hexOf(line), "hex").toString("latin1"));
}

async function render(rows, text = "Test") {
  const agent = running(reporter);
  const input = { title: text, source: text, category: "Kind", unit: "<i>", rows };
  const task = await agent.send(input, { metadata: { skillId: "render" } });
  const [html, pdf] = await agent.files(task);
  return { summary: textOf(task), html: Buffer.from(html.bytes).toString(), pdf: linesOf(pdf.bytes) };
}

test("one command takes figures from SQLite through three agents into HTML and PDF, and exits", async () => {
  const { path, remove } = makeFolder();
  onTestFinished(remove);
  const args = [example("../node_modules/jiti/lib/jiti-cli.mjs"), example("report/demo.ts")];
  const { code, stdout } = await start(process.execPath, args, { env: { TMPDIR: path } }).ended;
  expect(stdout).toMatch(/Asking the data agent.*Handing 7 rows.*First place goes to Tents/s);
  expect(code).toBe(0);
  const [html, pdf] = stdout.match(/(?<=^saved +)\S.*/gm).map((file) => readFileSync(file));
  expect(String(html)).toContain("Stoves &lt;1 kg");
  expect(linesOf(pdf)).toEqual(expect.arrayContaining(["Revenue by product, 2026", "Stoves <1 kg"]));
});

test("the orchestrator asks when it is unsure, and every grouping has the same total", async () => {
  const urls = { data: "http://data.test", reporter: "http://reporter.test" };
  const agent = running(orchestrator(urls), {
    peers: { [urls.data]: running(data), [urls.reporter]: running(reporter) },
  });
  const asked = await agent.send("By region or by product, you choose");
  expect(textOf(asked)).toContain("By month, region or product?");
  const totals = [];
  for (const task of [await agent.send("region", { task: asked }), await agent.send("MONTHLY, please")]) {
    const lines = linesOf((await agent.files(task))[1].bytes);
    totals.push(lines[lines.indexOf("Total, EUR") + 1]);
  }
  expect(totals).toEqual([expect.stringMatching(/^1,\d{3},\d{3}$/), totals[0]]);
});

test("the data agent takes no SQL", async () => {
  const sent = running(data).send({ by: "1; DROP TABLE sales" }, { metadata: { skillId: "revenue" } });
  await expect(sent).rejects.toMatchObject({ code: "INVALID_PARAMS" });
});

test("markup in the data stays text, and the bars are to scale", async (context) => {
  const markup = `</title></th><b x="'">&amp;</b>`;
  const rows = [
    { label: markup, value: 30 },
    { label: "Other", value: 10 },
  ];
  const page = await openPage(context);
  await page.setContent((await render(rows, markup)).html);
  expect(await page.locator("b, i").count()).toBe(0);
  expect(await page.locator("h1, tbody th").allTextContents()).toEqual([markup, markup, "Other"]);
  const [first, second] = await page.locator("rect").evaluateAll((bars) => bars.map((bar) => bar.getBBox().width));
  expect(first / second).toBeCloseTo(3);
});

test("a tie at zero is told as one, and the PDF marks the letters that its font lacks", async () => {
  const { summary, html, pdf } = await render(["Zürich", "東京"].map((label) => ({ label, value: 0 })));
  expect(summary).toBe("2 share first place, each with 0.0% of the total.");
  expect(html).toContain("東京");
  expect(pdf).toEqual(expect.arrayContaining(["Zürich", "??"]));
});
