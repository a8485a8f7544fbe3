import { defineAgent } from "holdfast-a2a";
import { z } from "zod";
import { ReportInput } from "./content.ts";

const Grouping = z.enum(["month", "region", "product"]);
const CATEGORIES = { month: "Month", region: "Region", product: "Product" };

export function orchestrator(peers: { data: string; reporter: string }) {
  return defineAgent({
    name: "orchestrator",
    description: "Has the sales figures looked up, and a report made of them",
    durable: true,
    async run(task) {
      const [named, another] = Grouping.options.filter((word) => task.text.toLowerCase().includes(word));
      const by = named && !another ? named : await task.ask("By month, region or product?", Grouping);

      await task.progress(`Asking the data agent for revenue by ${by}`);
      const found = await task.call(peers.data, { by }, { skill: "revenue" });
      const { rows } = ReportInput.pick({ rows: true }).parse(found);

      await task.progress(`Handing ${rows.length} rows to the report agent`);
      const input: z.infer<typeof ReportInput> = {
        title: `Revenue by ${by}, 2026`,
        source: "the sales database of a made-up outdoor shop",
        category: CATEGORIES[by],
        unit: "EUR",
        rows,
      };
      // With `skill`, a call gives only the data or the text. The files are in the whole task.
      const report = await task.call(peers.reporter, input, { metadata: { skillId: "render" } });
      return report.artifacts?.flatMap(({ parts }) => parts);
    },
  });
}
