import { openStore } from "holdfast-a2a/store";
import { expect, onTestFinished, test, vi } from "vitest";
import { calling, startProvider } from "../support/provider.ts";
import { served } from "../support/served.ts";
import { agentWith, goOnAfterCrash, hosted, providerAt, start, toolOf, wait } from "./support.ts";

const SIZE = 2000;
const text = (letter) => letter.repeat(SIZE);

/** Each call has long instructions, gets a long result, and adds to the run context. */
async function bytesPerCall(calls) {
  const provider = await startProvider(({ responses }) => (responses < calls ? calling("look") : "Done"));
  const look = toolOf("look", (_, { context }) => context.notes.push("seen") && text("r"));
  const agent = agentWith({ instructions: () => text("i"), tools: [look] });
  const options = () => ({ maxTurns: null, context: { notes: [text("n")] } });
  const store = await openStore("memory:");
  onTestFinished(() => store.close());
  const server = await served(hosted(agent, providerAt(provider), options), { store, singleUser: true });
  const { id, status } = await (await server.client()).send("Look");
  expect([status.state, provider.requests.length]).toEqual(["TASK_STATE_COMPLETED", calls + 1]);
  const [{ size }] = await store.heads([id]);
  return size / calls;
}

test("the stored bytes grow with the calls, and the instructions and the context are not stored for each", async () => {
  const [few, many] = [await bytesPerCall(4), await bytesPerCall(40)];
  expect(many).toBeLessThan(few);
  expect(many).toBeLessThan(2 * SIZE);
});

/** The SDK copies each item of the transcript whenever it prepares a call. */
async function copiesInReplay(calls) {
  const script = ({ responses }) => (responses > calls ? "Done" : calling(responses < calls ? "look" : "wait"));
  const { agent } = await start(script, { tools: [toolOf("look", () => "seen"), wait] }, { maxTurns: null });
  const question = await agent.send("Hi");
  const copy = vi.spyOn(globalThis, "structuredClone");
  await goOnAfterCrash(agent, question);
  const { length } = copy.mock.calls;
  copy.mockRestore();
  return length;
}

test("the work of a replay grows with the calls, and not with their square", async () => {
  expect(await copiesInReplay(40)).toBeLessThan(10 * (await copiesInReplay(4)));
});
