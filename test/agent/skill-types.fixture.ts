/** Compiled, never run. */
import {
  type Agent,
  apiKey,
  bearer,
  type Caller,
  type DefineSkill,
  defineAgent,
  defineSkill,
  type SkillsOf,
} from "holdfast-a2a";
import { testAgent } from "holdfast-a2a/testing";
import * as v from "valibot";
import { z } from "zod";

type Equal<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function typeOf<A>(value: A): { is<B>(...proof: Equal<A, B> extends true ? [] : [never]): void };
const about = { name: "a", description: "A" };

const quote = defineSkill({
  id: "quote",
  description: "Quotes",
  input: z.object({ sku: z.string(), count: z.number().default(1) }),
  output: z.object({ total: z.number(), currency: z.enum(["EUR", "USD"]) }),
  async run(task) {
    typeOf(task.input).is<{ sku: string; count: number }>();
    typeOf(task.caller).is<Caller | undefined>();
    // @ts-expect-error: not a field of the input
    task.input.colour;
    // @ts-expect-error: only in a durable skill
    task.step("a", () => 1);
    if (task.input.count > 9) return task.reject("Too many");
    return { total: 1, currency: "EUR" };
  },
});

// @ts-expect-error: the output has a number
defineSkill({ id: "a", description: "A", output: z.object({ total: z.number() }), run: () => ({ total: "1" }) });
// @ts-expect-error: the output is missing
defineSkill({ id: "a", description: "A", output: v.number(), run: async () => {} });

const order = defineSkill({
  id: "order",
  description: "Orders",
  durable: true,
  input: v.object({ sku: v.string() }),
  output: v.string(),
  run: (task) => task.step("order", () => task.input.sku),
});

// @ts-expect-error: a durable skill needs a durable agent
defineAgent({ ...about, skills: [order] });

const staff = bearer((id) => ({ id, admin: true }));
const staffSkill: DefineSkill<{ id: string; admin: boolean }> = defineSkill;
const audit = staffSkill({ id: "audit", description: "A", run: (task) => typeOf(task.caller.admin).is<boolean>() });
// @ts-expect-error: this agent's callers are not staff
defineAgent({ ...about, auth: bearer((id) => ({ id })), skills: [audit] });

const shop = defineAgent({
  ...about,
  durable: true,
  auth: staff,
  skills: [quote, order, audit, { id: "ping", description: "P", tags: ["a"], run: (task) => task.caller.admin }],
  run: (task) => typeOf(task.caller.admin).is<boolean>(),
});
testAgent(shop);

declare const skills: SkillsOf<typeof shop>;
declare const id: keyof typeof skills;
typeOf(id).is<"quote" | "order" | "audit" | "ping">();
typeOf(skills.quote.input).is<{ sku: string; count?: number | undefined }>();
typeOf(skills.quote.output).is<{ total: number; currency: "EUR" | "USD" }>();
typeOf(skills.order.output).is<string>();
typeOf(skills.ping.input).is<unknown>();
typeOf(skills.audit.output).is<unknown>();
// @ts-expect-error: the input has a string
skills.quote.input = { sku: 17 };

const either = defineAgent({ ...about, auth: [staff, apiKey((id) => ({ id, plan: 1 }))], skills: [quote] });
declare const only: keyof SkillsOf<typeof either>;
typeOf(only).is<"quote">();

const listed = z.object({ kind: z.literal("list"), items: z.array(z.object({ unit: z.enum(["kg", "l"]) })) });
defineSkill({ id: "a", description: "A", output: listed, run: () => ({ kind: "list", items: [{ unit: "kg" }] }) });
defineSkill({ id: "a", description: "A", output: listed, run: async (_) => ({ kind: "list", items: [] }) });

const spread = ["a", "b"].map((id) => ({ id, description: id }));
const last = defineSkill({ id: "last", description: "Waits", durable: true, run: (task) => task.sleep("1s") });
export const mixed: Agent = defineAgent({
  name: "mixed",
  description: "Has listed skills and a typed one",
  durable: true,
  skills: [...spread, last],
  run: (task) => task.sleep("1s"),
});
