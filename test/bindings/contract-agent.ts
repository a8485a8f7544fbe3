import { A2AError, bearer, defineAgent } from "holdfast-a2a";

export const OPTIONAL = "https://extensions.test/optional/v1";
export const REQUIRED = "https://extensions.test/required/v1";

const gates = new Map();

/** Where the task of a `hold` message waits, by the `gate` in its metadata. */
function gateOf({ metadata }) {
  if (!gates.has(metadata?.gate)) {
    const gate = {};
    gate.opened = new Promise((open) => Object.assign(gate, { open }));
    gates.set(metadata?.gate, gate);
  }
  return gates.get(metadata?.gate);
}

/** The metadata for a `hold` message, and the way to let its task go on. */
export function newGate() {
  const metadata = { gate: crypto.randomUUID() };
  return { metadata, open: gateOf({ metadata }).open };
}

/** Any token but `wrong` is a caller of that name, and `throw-CODE` fails with that error. */
function verify(token) {
  if (token === "crash") throw new Error("the password is hunter2");
  if (token.startsWith("throw-")) {
    throw new A2AError(token.slice("throw-".length), "Não: 100% “refused”", {
      field: "message.parts[0]",
      metadata: { taskId: "t1" },
    });
  }
  if (token === "busy") throw new A2AError("RATE_LIMITED", "Slow down", { retryAfter: 3 });
  return token === "wrong" ? undefined : { id: token };
}

/** Does what a message's text names, and otherwise gives back its parts. */
export const agent = defineAgent({
  name: "contract",
  description: "Shows every behaviour that a binding has to carry",
  auth: bearer(verify),
  extensions: [{ uri: OPTIONAL }],
  extendedCard: (caller) => ({ description: `As ${caller.id} sees it` }),
  reply: ({ text }) => (text === "greet" ? "Hello" : undefined),
  async run(task) {
    if (task.text === "ask") return task.needInput("Which one?");
    if (task.text === "extensions") return { active: task.extensions };
    if (task.text !== "hold") return task.message.parts;
    await task.progress("Waiting");
    task.signal.addEventListener("abort", gateOf(task.message).open);
    await gateOf(task.message).opened;
    await task.stream(["a", "b", "c"]);
  },
});

/** Takes only text, needs an extension, and knows no callers. */
export const strictAgent = defineAgent({
  name: "strict",
  description: "Refuses most things",
  inputModes: ["text/plain"],
  extensions: [{ uri: REQUIRED, required: true }],
  run: (task) => task.text,
});
