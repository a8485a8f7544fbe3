// Serves agents on Bun or Deno, and prints their address.
import { bearer, fetchHandler } from "holdfast-a2a/fetch";

const { Bun, Deno } = globalThis;
const [store, allowed] = process.argv.slice(2);
const auth = bearer((id) => ({ id }));
let a2a;
const fetch = async (request) => (await a2a.handle(request)) ?? new Response("own");
const hostname = "127.0.0.1";
const port = Bun
  ? Bun.serve({ hostname, port: 0, idleTimeout: 0, fetch }).port
  : Deno.serve({ hostname, port: 0, onListen() {} }, fetch).addr.port;
const url = `http://${hostname}:${port}/a2a`;

const echo = { name: "echo", description: "Gives its parts back", run: (task) => task.message.parts };
const buyer = {
  name: "buyer",
  description: "Uses every part of the engine",
  auth,
  durable: true,
  async run(task) {
    await task.step("first", () => task.progress("Asking"));
    await task.ask("Go on?");
    await task.sleep(10);
    await task.call(`${url}/echo`, "hi");
    await task.stream(() => ["a", "b", "c"]);
  },
};
const limits = { messageBytes: 4_000_000, streamsPerCaller: 1 };
a2a = await fetchHandler([echo, buyer], { url, store, limits, allowAnonymous: true, allowHosts: [allowed] });
console.log(url);
