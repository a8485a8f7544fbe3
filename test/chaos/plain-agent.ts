import { setTimeout as sleep } from "node:timers/promises";
import { defineAgent } from "holdfast-a2a";
import { note } from "./ledger.ts";

export default defineAgent({
  name: "plain",
  description: "Places an order, and must never be run twice",
  async run(task) {
    const { job } = JSON.parse(task.text);
    const order = crypto.randomUUID();
    note({ ran: "order", job, key: order, result: order });
    return sleep(job % 100, { order });
  },
});
