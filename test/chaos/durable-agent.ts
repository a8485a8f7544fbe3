import { setTimeout as sleep } from "node:timers/promises";
import { bearer, type DurableTaskHandle, defineAgent } from "holdfast-a2a";
import { passGate } from "./gate.ts";
import { note } from "./ledger.ts";
import { POISONS, type Poison } from "./poisons.ts";

export const MODEL_LIMIT = { key: "model", max: 2 };

/** One task's steps and waits, which both versions of the code are made of. */
function verbsOf(task: DurableTaskHandle) {
  const { job, kind, poison }: { job: number; kind: string; poison: Poison } = JSON.parse(task.text);
  const results: Record<string, string> = {};

  // Each run of a step has a result of its own, so a second run cannot pass for the first.
  async function step(
    name: string,
    work: (result: string, signal: AbortSignal) => Promise<unknown> = () => sleep(job % 50),
    options = {},
  ) {
    results[name] = await task.step(
      name,
      async ({ key, signal }) => {
        const result = crypto.randomUUID();
        note({ ran: name, job, key, result });
        await work(result, signal);
        return result;
      },
      options,
    );
    note({ saw: name, job, result: results[name] });
  }

  async function begin() {
    await Promise.all([step("quote"), step("stock")]);
    if (kind === "slow") await step("slow", () => sleep(1500));
    if (kind !== "poison") return;
    await step("poison", async () => {
      await sleep(100);
      note({ poisoned: poison, job });
      POISONS[poison]();
      return new Promise(() => {});
    });
  }

  async function wait() {
    if (kind === "ask" || kind === "cancel") await task.ask("Approve?");
    if (kind === "sleep") await task.sleep(200);
    if (kind === "signal")
      await task.waitFor("paid", { callback: (url) => task.artifact(url, { artifactId: "callback" }) });
    if (kind === "limited") {
      const callModel = (result: string) => sleep(150).then(() => note({ left: "model", job, result }));
      await step("model", callModel, { limit: MODEL_LIMIT });
    }
    if (kind === "stream") {
      await task.stream(async function* () {
        for (let chunk = 0; chunk < 3; chunk++) yield await sleep(20, `${process.pid} `);
      });
    }
  }

  return { job, kind, results, step, begin, wait };
}

type Verbs = ReturnType<typeof verbsOf>;

async function oldCode({ step, begin, wait }: Verbs) {
  await begin();
  await step("notify");
  await wait();
  await step("check");
  await step("order");
}

/** Adds `audit`, removes `check`, and moves `notify` to the end. */
async function newCode({ step, begin, wait }: Verbs, task: DurableTaskHandle) {
  await begin();
  if (await task.patched("add")) await step("audit");
  if (!(await task.patched("move"))) await step("notify");
  await wait();
  if (!(await task.patched("remove"))) await step("check");
  await step("order");
  if (await task.patched("move")) await step("notify");
}

export default defineAgent({
  name: "durable",
  description: "Gets a quote, may wait, and places an order",
  durable: true,
  auth: bearer((id) => ({ id })),
  async run(task) {
    const verbs = verbsOf(task);
    if (verbs.kind === "flood") await verbs.step("hog", (_, signal) => passGate(verbs.job, signal));
    else await (process.env.CHAOS_VERSION === "new" ? newCode : oldCode)(verbs, task);
    return verbs.results;
  },
});
