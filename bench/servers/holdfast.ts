/** Holdfast with its defaults, but for leave to call the webhook receiver on loopback. */
import { setTimeout as sleep, setImmediate as tick } from "node:timers/promises";
import { getRequestListener } from "@hono/node-server";
import { defineAgent, defineSkill, openIdConnect, serve } from "holdfast-a2a";
import { type FetchHandler, fetchHandler } from "holdfast-a2a/fetch";
import { z } from "zod";
import { answer } from "../child.ts";
import { startIssuer } from "../issuer.ts";
import { listen } from "../loopback.ts";
import type { ServerCalls } from "../measure.ts";
import { chunkText, commandOf, machineTime } from "../script.ts";

async function* chunks(count: number): AsyncGenerator<string> {
  for (let index = 0; index < count; index++) {
    await tick();
    yield chunkText(index);
  }
}

async function* readings(count: number): AsyncGenerator<string> {
  for (let index = 0; index < count; index++) {
    // Uneven, so that the events do not fall in step with a timer of the server.
    await sleep(10 + ((index * 7) % 20));
    yield String(machineTime());
  }
}

const plain = defineAgent({
  name: "bench",
  description: "Does what the benchmark asks",
  run(task) {
    const { verb, count } = commandOf(task.text);
    if (verb === "stream") return chunks(count);
    if (verb === "clock") return readings(count);
    if (verb === "ask") return task.needInput(task.text);
    return task.message.parts;
  },
});

const durable = defineAgent({
  name: "bench",
  description: "Counts in steps",
  durable: true,
  async run(task) {
    const { count } = commandOf(task.text);
    let total = 0;
    for (let step = 0; step < count; step++) total = await task.step("add", () => total + 1);
    return `steps ${total}`;
  },
});

const Rows = z.object({ id: z.string(), rows: z.array(z.object({ sku: z.string(), count: z.number() })) });

const skilled = defineAgent({
  name: "bench",
  description: "Gives rows back",
  skills: [
    defineSkill({ id: "typed", description: "Checks them", input: Rows, output: Rows, run: (task) => task.input }),
    defineSkill({ id: "plain", description: "Does not check them", run: (task) => task.message.parts }),
  ],
});

/** Behind Hono's adapter for Node, whose time is counted. */
async function serveFetch(store: string): Promise<string> {
  const url = await listen(getRequestListener((request) => handler.fetch(request)));
  const handler: FetchHandler = await fetchHandler(plain, { url, store, allowAnonymous: true });
  return url;
}

answer({
  async start({ store, work, via, broker }) {
    if (via === "fetch") return serveFetch(store);
    if (broker) return serve(plain, { store, nats: broker }).then(() => `${broker}/bench`);
    const agent = work === "steps" ? durable : /^send(Skill|Data)/.test(work) ? skilled : plain;
    const auth = work === "sendJwt" ? openIdConnect(await startIssuer()) : undefined;
    return (await serve({ ...agent, auth }, { port: 0, store, acp: work === "sendAcp", allowHosts: ["127.0.0.1"] }))
      .url;
  },
} satisfies ServerCalls);
