import { defineAgent, defineSkill } from "holdfast-a2a";
import { z } from "zod";

export const shop = defineAgent({
  name: "Corner shop",
  description: "Sells things",
  durable: true,
  run: async (task) => `${task.text} in ${await task.ask("Which colour?")}`,
  skills: [
    defineSkill({
      id: "quote",
      description: "Prices an order",
      input: z.object({ sku: z.string().regex(/^X-\d+$/), count: z.number().int().min(1) }),
      output: z.object({ total: z.number() }),
      async run(task) {
        if (task.input.sku === "X-0") return task.reject("Sold out");
        await task.progress("Adding up");
        await task.artifact({ raw: new Uint8Array([1, 2]), filename: "quote.pdf" });
        return { total: task.input.count * 3 };
      },
    }),
    defineSkill({
      id: "order",
      description: "Orders, once someone approves",
      durable: true,
      input: z.enum(["cheap", "dear"]),
      output: z.boolean(),
      async run(task) {
        const from = task.input === "dear" ? "person" : undefined;
        return (await task.ask("Approve?", z.object({ approved: z.boolean() }), { from })).approved;
      },
    }),
    defineSkill({ id: "hours", description: "Says when it is open", run: () => "9 to 5" }),
  ],
});
