// A shop's two agents, as `holdfast serve` loads them.
import {
  bearer,
  connect,
  DelegationError,
  defineAgent,
  defineSkill,
  forwardedCaller,
  openIdConnect,
  type SkillsOf,
  textOf,
} from "holdfast-a2a";
import { z } from "zod";

const { office, refundsUrl, audience, oauth } = JSON.parse(process.env.SHOP ?? "");

async function post(path: string, body: object): Promise<string> {
  return (await fetch(office + path, { method: "POST", body: JSON.stringify(body) })).text();
}

const refund = defineSkill({
  id: "refund",
  description: "Refunds an order",
  durable: true,
  scopes: ["write"],
  input: z.object({ customer: z.string(), order: z.string(), amount: z.number() }),
  output: z.object({ receipt: z.string() }),
  async run(task) {
    const { input } = task;
    if (input.amount > 100) {
      await task.step("notify", () => post("/inbox", { id: task.id, order: input.order }));
      const form = z.object({ approved: z.boolean() });
      const { approved } = await task.ask(`Refund ${input.amount} EUR?`, form, { from: "person", to: "guest" });
      if (!approved) return task.reject("A manager declined");
    }
    return { receipt: await task.step("pay", ({ key }) => post("/pay", { key, pid: process.pid, refund: input })) };
  },
});

const refunds = defineAgent({
  name: "refunds",
  description: "Pays refunds",
  durable: true,
  auth: openIdConnect({ issuer: oauth.issuer, audience }),
  access: ({ caller }) => caller.id === "manager",
  skills: [refund],
});

const support = defineAgent({
  name: "support",
  description: "Helps customers",
  durable: true,
  auth: bearer((token) => (token === "hub-token" ? { id: "hub" } : undefined)),
  connect: (url) => connect(url, { oauth }),
  async run(task) {
    const customer = forwardedCaller(task, ({ id }) => id === "hub")?.id;
    if (!customer) return task.reject("Call through the hub");
    const said = [...(await task.earlierTasks()).map((each) => textOf(each.history?.[0])), task.text];
    const order = said.map((text) => /order (\w+)/.exec(text)?.[1]).findLast(Boolean);
    const amount = Number(/refund (\d+)/.exec(task.text)?.[1]);
    if (!order) return "Which order?";
    if (!amount) return `Noted ${order}`;
    try {
      const input = { customer, order, amount };
      const paid = await task.call<SkillsOf<typeof refunds>>(refundsUrl, input, { skill: "refund", progress: true });
      return `Refunded: ${paid.receipt}`;
    } catch (error) {
      if (error instanceof DelegationError) return task.reject(textOf(error.task));
      throw error;
    }
  },
});

export default [support, refunds];
