import { defineAgent, defineSkill } from "holdfast-a2a";
import { z } from "zod";

export const INPUT = "application/vnd.holdfast.quote.input+json";
export const OUTPUT = "application/vnd.holdfast.quote.output+json";

export const quote = defineSkill({
  id: "quote",
  description: "Prices an item",
  input: z.object({ sku: z.string(), counts: z.array(z.number()).default([1]) }),
  output: z.object({ total: z.number() }),
  run: ({ input }) => ({ total: input.counts.reduce((sum, count) => sum + 5 * count, 0) }),
});

export const shopWith = (skills, more = {}) => defineAgent({ name: "shop", description: "Sells", skills, ...more });
export const choosing = (skillId) => ({ metadata: { skillId } });
export const dataOf = (task) => task.artifacts[0].parts[0].data;
