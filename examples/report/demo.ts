/** `npm run report -- "Revenue by region"`: serves the three agents, asks for a report, and saves its files. */
import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { connect, serve, textOf } from "holdfast-a2a";
import dataAgent, { skills } from "./data.ts";
import { orchestrator } from "./orchestrator.ts";
import reportAgent from "./reporter.ts";

const say = (who: string, what: string): void => console.log(`${who.padEnd(14)}${what}`);
const options = { port: 0, store: "memory:" };
const data = await serve(dataAgent, options);
const reporter = await serve(reportAgent, options);
const front = await serve(orchestrator({ data: data.url, reporter: reporter.url }), options);

try {
  const agent = await connect(front.url);
  const chat = agent.conversation();
  const request = process.argv.slice(2).join(" ") || "Revenue by product";
  say("you", request);
  for await (const event of chat.stream(request)) if (textOf(event)) say("orchestrator", textOf(event));

  const files = chat.last ? await agent.files(chat.last) : [];
  if (files.length > 0) {
    const folder = mkdtempSync(join(tmpdir(), "holdfast-report-"));
    for (const { filename = "report", bytes } of files) {
      const path = join(folder, basename(filename));
      writeFileSync(path, bytes);
      say("saved", path);
    }
  } else {
    console.error('No report was made. Try "Revenue by region".');
    process.exitCode = 1;
  }
} finally {
  await Promise.all([front, reporter, data, skills].map((each) => each.close()));
}
