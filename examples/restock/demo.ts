/** `npm start`: an inventory agent delegates to a purchasing agent, which is killed in mid-order. */
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { connect, type Part, type StreamResponse, serve, textOf } from "holdfast-a2a";
import { serveConsole } from "holdfast-a2a/console";
import inventory from "./inventory.ts";
import { startSupplier } from "./supplier.ts";

const here = (path: string): string => fileURLToPath(new URL(path, import.meta.url));
const say = (who: string, what: string): void => console.log(`${who.padEnd(11)}${what}`);
const folder = mkdtempSync(join(tmpdir(), "holdfast-demo-"));
let purchasing: ChildProcess | undefined;

process.on("exit", () => {
  purchasing?.kill("SIGKILL");
  rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
});
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(0));

/** Runs `holdfast serve purchasing.ts`, and gives the address that it prints. */
async function startPurchasing(port: string): Promise<string> {
  const flags = ["--port", port, "--store", `sqlite:${join(folder, "purchasing.db")}`, "--lease", "1s"];
  const child = spawn(process.execPath, [here("../../dist/cli/main.js"), "serve", here("purchasing.ts"), ...flags], {
    env: { ...process.env, SUPPLIER_URL: supplier.url },
    stdio: ["ignore", "pipe", "inherit"],
  });
  purchasing = child;
  for await (const line of createInterface(child.stdout)) {
    const [url] = /http:\/\/[\d.]+:\d+/.exec(line) ?? [];
    if (url) return url;
  }
  throw new Error("The purchasing agent did not start");
}

const supplier = await startSupplier(async (order, repeated) => {
  if (repeated) return say("supplier", `The same key again, so this is still ${order.number}`);
  say("supplier", `Order ${order.number} received`);
  if (supplier.orders.size > 1 || !purchasing) return;
  say("kill -9", "The purchasing agent dies before it hears that");
  purchasing.kill("SIGKILL");
  await once(purchasing, "exit");
  await startPurchasing(new URL(purchasingUrl).port);
  say("restart", "It is back, on the same SQLite file");
});
const purchasingUrl = await startPurchasing("0");
process.env.PEER_URLS = purchasingUrl;
const server = await serve(inventory, { port: 0, store: `sqlite:${join(folder, "inventory.db")}` });
const agent = await connect(server.url);

function describe({ text, data, raw = "", filename }: Part): [string, string] {
  if (text !== undefined) return ["text", text];
  if (data !== undefined) return ["data", JSON.stringify(data)];
  return ["file", `${filename}, ${Buffer.from(raw, "base64").length} bytes`];
}

/** Says something to the inventory agent, prints what follows, and gives the task's id. */
async function converse(text: string, taskId?: string): Promise<string> {
  say("you", text);
  let last: StreamResponse | undefined;
  for await (last of agent.stream(text, { taskId })) {
    if (last.statusUpdate?.status.message) say("inventory", textOf(last));
    for (const part of last.artifactUpdate?.artifact.parts ?? []) say(...describe(part));
  }
  return last?.statusUpdate?.taskId ?? "";
}

const id = await converse("Yes", await converse("Restock the warehouse"));
const { status } = await agent.getTask({ id });
console.log(`\nThe task is ${status.state}. Orders placed: ${supplier.orders.size}.`);
if (status.state !== "TASK_STATE_COMPLETED" || supplier.orders.size !== 1) process.exit(1);

if (process.stdout.isTTY) {
  const { delegated } = await server.inspect(id);
  const page = await serveConsole([
    { name: "inventory", url: server.url, inspect: server.inspect, tasks: [id] },
    { name: "purchasing", url: purchasingUrl, tasks: delegated.map(({ taskId }) => taskId) },
  ]);
  console.log(`\nConsole: ${page.url}`);
  console.log(`\nBoth agents keep serving until Ctrl-C. Open the console, or try in another terminal:
  npx holdfast card get -a ${purchasingUrl}
  npx holdfast send -a ${purchasingUrl} "40 of X-17"
  npx holdfast send -a ${server.url} "Restock the warehouse"`);
} else {
  await server.close();
  process.exit(0);
}
