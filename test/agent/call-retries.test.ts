import { A2AError, textOf } from "holdfast-a2a";
import { describe, expect, it } from "vitest";
import { eventually, gate } from "../support/served.ts";
import { begin, durable, never, plain, start, stateOf } from "./support.ts";

const PEER = "http://peer.test";

describe.each([
  ["plain", plain],
  ["durable", durable],
])("task.call in a %s agent", (name, kind) => {
  function calling(run, options, through = (peer) => peer) {
    const ids = [];
    const peer = start(durable((task) => run(task, ids.includes(task.id) ? ids.length : ids.push(task.id))));
    const call = (task) => task.call(PEER, "hi", options).then(textOf, (error) => error.name);
    const agent = start(kind(call), { peers: { [PEER]: through(peer) } });
    const states = () => Promise.all(ids.map(async (id) => stateOf(await peer.getTask({ id }))));
    return { agent, states };
  }

  it.each([
    ["works", never, "WORKING"],
    ["asks", (task) => task.ask("Which?"), "INPUT_REQUIRED"],
  ])("cancels a task that still %s at its timeout", async (_, run, state) => {
    const { agent, states } = calling(run, { timeout: "1m" });
    const id = await begin(agent);
    await eventually(async () => expect(await states()).toEqual([state]));
    await agent.advance("59s");
    if (name === "durable") await agent.crash();
    expect(stateOf(await agent.getTask({ id }))).toBe(state);
    await agent.advance("1s");
    await eventually(async () => expect(textOf(await agent.getTask({ id }))).toBe("TimeoutError"));
    expect(await states()).toEqual(["CANCELED"]);
  });

  it("cancels a task that it learns of only after its timeout", async () => {
    const network = gate();
    const slowly = (peer) => ({
      ...peer,
      async *stream(...args) {
        await network.opened;
        yield* peer.stream(...args);
      },
    });
    const { agent, states } = calling(never, { timeout: "1m" }, slowly);
    const id = await begin(agent);
    await agent.advance("1m");
    expect(textOf(await agent.settled(id))).toBe("TimeoutError");
    network.open();
    await eventually(async () => expect(await states()).toEqual(["CANCELED"]));
  });

  const flaky = (task, attempt) => [task.fail, never, () => "done"][attempt - 1]("No");
  it.each([
    ["starts a new task after a failure or a timeout", flaky, 2, "done", ["FAILED", "CANCELED", "COMPLETED"]],
    ["gives the last error once its retries are used", flaky, 1, "TimeoutError", ["FAILED", "CANCELED"]],
    ["does not retry a rejection", (task) => task.reject("No"), 2, "DelegationError", ["REJECTED"]],
  ])("%s", async (_, run, retries, result, ends) => {
    const { agent, states } = calling(run, { retries, timeout: "1m" });
    const id = await begin(agent);
    await eventually(async () => {
      await agent.advance("10s");
      expect(textOf(await agent.getTask({ id }))).toBe(result);
    });
    expect(await states()).toEqual(ends);
  });

  it("sends the same message again to an agent that was out of reach", async () => {
    let failures = 0;
    const losingAnswers = (peer) => ({
      ...peer,
      async *stream(...args) {
        if (++failures > 2) return yield* peer.stream(...args);
        await peer.send(...args);
        throw new A2AError("UNAVAILABLE", "Bad gateway");
      },
    });
    const { agent, states } = calling(() => "done", { retries: 2 }, losingAnswers);
    const id = await begin(agent);
    await eventually(async () => {
      await agent.advance("10s");
      expect(textOf(await agent.getTask({ id }))).toBe("done");
    });
    expect(await states()).toEqual(["COMPLETED"]);
  });
});
