import { type Client, connect, defineAgent, type SkillsOf } from "holdfast-a2a";
import { agentTools } from "holdfast-a2a/tools";
import type { shop } from "./client-shop.ts";

const client = await connect<SkillsOf<typeof shop>>("shop.test");
(await client.skill("quote", { sku: "X-1", count: 1 })).total satisfies number;
// @ts-expect-error: count is a number
client.skill("quote", { sku: "X-1", count: "1" });
// @ts-expect-error: there is no such skill
client.skill("qoute", { sku: "X-1", count: 1 });
// @ts-expect-error: the output is a boolean
(await client.skill("order", "cheap")) satisfies string;

client satisfies Client;
agentTools([client]);
(await connect("shop.test")).skill("any", { thing: 1 });

defineAgent({
  name: "buyer",
  description: "Buys",
  async run(task) {
    (await task.call(client, "cheap", { skill: "order" })) satisfies boolean;
    // @ts-expect-error: not one of the choices
    task.call(client, "free", { skill: "order" });
    task.call("shop.test", "free", { skill: "order" });
    return (await task.call(client, "hello")).status;
  },
});
