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

/** The lines of text that a PDF of pdfkit's draws. Each font has a table from its glyphs to their letters. */
function linesOf(pdf) {
  const file = Buffer.from(pdf).toString("latin1");
  const object = (number) => file.slice(file.indexOf(`\n${number} 0 obj`));
  const inflated = (text) => String(inflateSync(Buffer.from(/\nstream\n(.*?)\nendstream/s.exec(text)[1], "latin1")));
  const target = (text, key) => object(new RegExp(`/${key} (\\d+) 0 R`).exec(text)[1]);
  const codes = (hex) => hex.match(/[\da-f]{4}/g).map((code) => Number.parseInt(code, 16));
  return [...inflated(target(file, "Contents")).matchAll(/^\/(F\d+) .* Tf\n\[(.*)\] TJ$/gm)].map(([, font, line]) => {
    const letters = /\[(<.*>)\]/.exec(inflated(target(target(file, font), "ToUnicode")))[1].split("> <");
    const glyphs = codes(line.match(/(?<=<)\w+/g).join(""));
    return String.fromCharCode(...glyphs.flatMap((glyph) => codes(letters[glyph])));
  });
}

async function render(rows, text = "Test") {
  const agent = running(reporter);
  const input = { title: text, source: text, category: "Kind", unit: "<i>", rows };
  const task = await agent.send(input, { metadata: { skillId: "render" } });
  const [html, pdf] = await agent.files(task);
  return { summary: textOf(task), html: Buffer.from(html.bytes).toString(), pdf: pdf && linesOf(pdf.bytes) };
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

test("a tie at zero is told as one, and the PDF has Latin, Greek and Cyrillic letters", async () => {
  const labels = ["Łódź", "Αθήνα", "Київ"];
  const { summary, pdf } = await render(labels.map((label) => ({ label, value: 0 })));
  expect(summary).toBe("3 share first place, each with 0.0% of the total.");
  expect(pdf).toEqual(expect.arrayContaining(labels));
});

test("a report in a script that the font lacks comes as HTML alone, and says so", async () => {
  const { summary, html, pdf } = await render([{ label: "東京", value: 1 }]);
  expect(html).toContain("東京");
  expect(summary).toContain("There is no PDF");
  expect(pdf).toBeUndefined();
});
