import { readFile } from "node:fs/promises";
import { defineAgent, defineSkill } from "holdfast-a2a";
import { z } from "zod";
import { openConsole } from "./console-page.ts";

/** The console for the agent at `url`, opened at `view`. It adds the moves of a chat. */
export async function openChat(context, url: Parameters<typeof openConsole>[1], view = "try") {
  const opened = await openConsole(context, url, view);
  const { page, button } = opened;
  return {
    ...opened,
    reply: page.getByRole("article", { name: "Agent" }).last(),
    async say(text: string) {
      await page.getByLabel("Message", { exact: true }).fill(text);
      await button("Send").click();
    },
    async download(name: string) {
      const [file] = await Promise.all([page.waitForEvent("download"), button(`Download ${name}`).click()]);
      return { name: file.suggestedFilename(), text: await readFile(await file.path(), "utf8") };
    },
  };
}

const quote = defineSkill({
  id: "quote",
  name: "Get a quote",
  description: "Prices an order without placing it",
  input: z.object({
    lines: z.array(z.object({ sku: z.string(), count: z.int().min(1).default(1) })).min(1),
    currency: z.enum(["EUR", "USD", "GBP"]).default("EUR"),
    delivery: z.discriminatedUnion("by", [
      z.object({ by: z.literal("pickup") }),
      z.object({ by: z.literal("courier"), postCode: z.string().describe("Where the courier goes") }),
    ]),
    note: z.string().nullable(),
  }),
  run: (task) => ({ received: task.input }),
});

const approval = z.object({
  approved: z.boolean(),
  costCentre: z
    .string()
    .regex(/^CC-\d+$/, "Use the form CC-123")
    .describe("The budget that pays for it"),
  note: z.string().optional(),
});

/** Streams a comparison, stopping halfway until `resumed`. Then it asks a person, and gives a file. */
export const purchasing = (resumed: Promise<void>) =>
  defineAgent({
    name: "Purchasing",
    description: "Compares suppliers, and orders stock once a person approves",
    durable: true,
    skills: [quote, { id: "order", name: "Order stock", description: "Orders it", examples: ["Order 500 of X-17"] }],
    async run(task) {
      await task.stream(async function* () {
        yield "Two suppliers have **X-17** in stock.\n\n| Supplier | Total |\n|---|--:|\n| Nordlager | 6,200 EUR |\n";
        await resumed;
        yield "| Brightwell | 6,950 EUR |\n";
      });
      const { costCentre } = await task.ask("Approve 6,200 EUR to Nordlager?", approval, { from: "person" });
      return { raw: Buffer.from(`sku,centre\nX-17,${costCentre}\n`), filename: "order.csv", mediaType: "text/csv" };
    },
  });
