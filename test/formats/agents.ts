// The agents whose tasks lie in the saved stores. Those tasks replay against this code, so its steps must stay.
import { type Agent, bearer, defineAgent, textOf } from "holdfast-a2a";
import { inProcessTransport } from "../../dist/bindings/in-process.js";
import { createClient } from "../../dist/client/create-client.js";
import { createHost } from "../../dist/server/host.js";
import { configure } from "../../dist/server/options.js";

/** Stored as a digest, since a database would refuse it. */
export const CONTEXT = `Ünï\0${"x".repeat(200)}`;
export const RESULT = [{ text: "Größe 🌍" }, { data: { total: 42, note: null } }, { raw: "AAEC/w==" }];
/** The message whose receipt is kept. */
export const FINISHED = ["finished", { messageId: "first", contextId: CONTEXT }] as const;
/** The setting in which a saved store keeps what its webhook's receiver had learned: `{ keys, id }`. */
export const RECEIVER = "what the receiver knows";
export const quiet = { info() {}, warn() {}, error() {} };

const auth = bearer((id) => ({ id, tenant: "acme" }));

/** @param work Does the piece of work with this name. */
export function agentsWith(work: (name: string) => unknown) {
  const plain = defineAgent({
    name: "plain",
    description: "Does as it is told",
    auth,
    async run(task) {
      if (task.history.length > 1) return `${textOf(task.history[0])}, then ${task.text}`;
      await work(`plain ${task.text}`);
      if (task.text === "failed") return task.fail("Out of stock");
      return task.text === "waiting" ? task.needInput("Which colour?") : RESULT;
    },
  });
  const durable = defineAgent({
    name: "durable",
    description: "Quotes, then orders",
    durable: true,
    auth,
    async run(task) {
      const quote = await task.step("quote", async () => (await work(`quote ${task.text}`)) ?? "unrecorded");
      await task.stream(() => ["one ", "two"]);
      let answer = "";
      if (task.text === "waiting") answer = await task.ask("Approve?");
      if (task.text === "unpaid") answer = await task.waitFor("paid");
      if (task.text === "sleeping") await task.sleep("1h");
      const key = await task.step("order", async ({ key }) => {
        await task.progress(key);
        await work(`order ${task.text}`);
        return key;
      });
      return { quote, answer, key };
    },
  });
  return [plain, durable];
}

type HostEnvironment = Parameters<typeof createHost>[1];

/** Serves an agent with no socket, and gives Ada's client. */
export function hosted(agent: Agent, { store, clock }: Pick<HostEnvironment, "store" | "clock">, post) {
  const host = createHost(configure(agent, {}), {
    store,
    clock,
    logger: quiet,
    origin: () => "http://agent.test",
    outbound: { check: async () => {}, post },
    connect: () => Promise.reject(new Error("This agent has no peers")),
  });
  const transport = inProcessTransport(() => host.endpoint);
  return { ...createClient({ card: host.agents[0].card(), transport, token: "ada" }), host };
}
