import { connect, DelegationError, defineAgent } from "holdfast-a2a";

const STOCK = [
  { sku: "X-17", onHand: 20, minimum: 100, target: 520 },
  { sku: "B-04", onHand: 150, minimum: 200, target: 1150 },
  { sku: "M-90", onHand: 64, minimum: 10, target: 80 },
];

/** Reads the card of each agent in PEER_URLS, and picks one that has a skill with this tag. */
async function discover(tag: string): Promise<{ name: string; url: string }> {
  for (const url of process.env.PEER_URLS?.split(",") ?? []) {
    const { card } = await connect(url);
    if (card.skills.some((skill) => skill.tags.includes(tag))) return { name: card.name, url };
  }
  throw new Error(`No agent in PEER_URLS has a skill tagged ${tag}`);
}

export default defineAgent({
  name: "inventory",
  description: "Finds what is low in stock, and has it ordered",
  durable: true,
  async run(task) {
    const low = await task.step("count", () => STOCK.filter((item) => item.onHand < item.minimum));
    if (low.length === 0) return "Nothing is low.";
    await task.progress(`Low in stock: ${low.map((item) => `${item.sku} (${item.onHand} left)`).join(", ")}`);

    const buyer = await task.step("discover", () => discover("purchasing"), { retries: 3 });
    await task.progress(`Delegating to the agent "${buyer.name}", found by its card`);
    const lines = low.map((item) => ({ sku: item.sku, quantity: item.target - item.onHand }));
    try {
      const order = await task.call(buyer.url, lines, { progress: true });
      return order.artifacts?.flatMap((artifact) => artifact.parts);
    } catch (error) {
      if (error instanceof DelegationError) return task.fail("Nothing was ordered: purchasing did not complete.");
      throw error;
    }
  },
});
