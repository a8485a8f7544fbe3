// One invocation of a serverless function: it does one job, and its process ends the moment that the platform may end it.
import { fetchHandler } from "holdfast-a2a/fetch";

const [store, job, body] = process.argv.slice(2);
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const agent = {
  name: "slow",
  description: "Works after its answer has left",
  durable: true,
  async run(task) {
    await task.step("work", () => pause(100));
    if (task.text === "sleep") await task.sleep("1s");
    return "done";
  },
};
const pending = [];
const url = "https://function.test";
const options = { url, store, allowAnonymous: true, allowHosts: ["127.0.0.1"], lease: "1s" };
const a2a = await fetchHandler(agent, { ...options, waitUntil: (work) => pending.push(work) });

if (job === "schedule") await a2a.runDue();
else {
  const headers = { "content-type": "application/json", "a2a-version": "1.0" };
  await a2a.fetch(new Request(`${url}/message:send`, { method: "POST", headers, body }));
  // A platform keeps its own process alive.
  setInterval(() => {}, 1000);
  if (job === "request") await Promise.all(pending);
}
process.exit();
