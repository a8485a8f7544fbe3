/** An ordinary web shop, which knows nothing of A2A. Like most, it places one order for each idempotency key. */
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";

export interface Line {
  sku: string;
  quantity: number;
}
export interface Quote {
  lines: (Line & { price: number })[];
  total: number;
}
export interface Order extends Quote {
  number: string;
}

const PROCESSING_TIME = 200;
const PRICES: Record<string, number> = { "X-17": 12.5, "B-04": 0.8, "M-90": 46 };

function quote(wanted: Line[]): Quote {
  const lines = wanted.map((line) => ({ ...line, price: PRICES[line.sku] ?? 10 }));
  return { lines, total: lines.reduce((sum, line) => sum + line.price * line.quantity, 0) };
}

/** @param onOrder Runs when an order request has been dealt with, before it is answered. */
export async function startSupplier(onOrder: (order: Order, repeated: boolean) => Promise<void>) {
  const orders = new Map<string, Order>();
  const server = createServer(async (request, response) => {
    const offer = quote((await json(request)) as Line[]);
    if (request.url === "/quotes") return response.end(JSON.stringify(offer));
    await setTimeout(PROCESSING_TIME);
    const key = String(request.headers["idempotency-key"]);
    const repeated = orders.has(key);
    const order = orders.get(key) ?? { ...offer, number: `PO-${1001 + orders.size}` };
    orders.set(key, order);
    await onOrder(order, repeated);
    return response.end(JSON.stringify(order));
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, orders };
}
