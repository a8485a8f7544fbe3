/** The Holdfast agent that the contract describes. */
import { once } from "node:events";
import { bearer, defineAgent } from "holdfast-a2a";
import { EXTENSION, MEDIA_TYPES, SECRET_SKILL } from "./contract.ts";

export const basics = { name: "holdfast", description: "Does as the text of a message says", run: () => "Done" };

export const agent = defineAgent({
  ...basics,
  auth: bearer((token) => (token === "open-sesame" ? { id: "ali" } : undefined)),
  inputModes: MEDIA_TYPES,
  extensions: [{ uri: EXTENSION }],
  extendedCard: { skills: [SECRET_SKILL] },
  reply: ({ text }) => (text === "reply" ? "Hello" : undefined),
  async run(task) {
    if (task.text === "ask") return task.needInput("Which?");
    if (task.text === "fail") return task.fail("No luck");
    if (task.text === "hold") await once(task.signal, "abort");
    else if (task.text === "chunks") await task.stream(["a", "b", "c"]);
    else await task.artifact(task.message.parts, { extensions: [...task.extensions] });
  },
});

export const options = { port: 0, store: "memory:", allowHosts: ["127.0.0.1"] };
