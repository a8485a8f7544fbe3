import { defineAgent } from "holdfast-a2a";
import { z } from "zod";
import type { Line, Order, Quote } from "./supplier.ts";

const APPROVAL_LIMIT = 5000;
const Lines = z.array(z.object({ sku: z.string(), quantity: z.int().positive() })).min(1);

async function supplier<T>(path: string, lines: Line[], key: string): Promise<T> {
  const request = { method: "POST", body: JSON.stringify(lines), headers: { "idempotency-key": key } };
  const response = await fetch(`${process.env.SUPPLIER_URL}${path}`, request);
  if (!response.ok) throw new Error(`The supplier answered ${response.status}`);
  return (await response.json()) as T;
}

export default defineAgent({
  name: "purchasing",
  description: "Orders stock from suppliers",
  skills: [
    {
      id: "order",
      description: "Orders goods, and asks first if that is costly",
      tags: ["purchasing"],
      examples: ["500 of X-17"],
    },
  ],
  durable: true,
  async run(task) {
    const typed = [...task.text.matchAll(/(\d+) of (\S+\w)/g)].map(([, count, sku]) => ({
      sku,
      quantity: Number(count),
    }));
    const { data: lines } = Lines.safeParse(task.message.parts.find((part) => part.data)?.data ?? typed);
    if (!lines) return task.needInput('What shall I order? For example "500 of X-17".');

    await task.progress("Asking the supplier for a quote");
    const { total } = await task.step("quote", ({ key }) => supplier<Quote>("/quotes", lines, key), { retries: 3 });
    if (total > APPROVAL_LIMIT) {
      const { approved } = await task.ask(`Approve ${total} EUR?`, z.object({ approved: z.boolean() }));
      if (!approved) return task.reject("The buyer declined");
    }

    await task.progress("Placing the order");
    const order = await task.step("order", ({ key }) => supplier<Order>("/orders", lines, key), { retries: 3 });
    const rows = order.lines.map((line) => `"${line.sku.replace(/[^\w-]/g, "")}",${line.quantity},${line.price}\n`);
    return [
      { text: `Order ${order.number} is placed, for ${order.total} EUR.` },
      { data: order },
      {
        raw: Buffer.from(`sku,quantity,price\n${rows.join("")}`),
        filename: `${order.number}.csv`,
        mediaType: "text/csv",
      },
    ];
  },
});
