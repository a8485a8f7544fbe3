import { A2AError, textOf } from "holdfast-a2a";
import { describe, expect, it } from "vitest";
import { byName, eventually } from "../support/served.ts";
import { begin, durable, plain, progressOf, start, stateOf } from "./support.ts";

const PEER = "https://peer.test";
const relay = async (task) => textOf(await task.call(PEER, task.text, { progress: true }));

/** An agent whose peer asks a guest twice. `line.down` makes the peer unreachable. */
function waiting(define, options = {}) {
  const ids = new Set<string>();
  async function run(task) {
    ids.add(task.id);
    return `${await task.ask("Pay?", undefined, { to: "guest" })} ${await task.ask("Sure?", undefined, { to: "guest" })}`;
  }
  const peer = start(durable(run, { auth: byName, access: () => true }), { token: "owner" });
  const line = { down: false };
  const getTask = (...args) =>
    line.down ? Promise.reject(new A2AError("UNAVAILABLE", "Away")) : peer.getTask(...args);
  const agent = start(define, { ...options, peers: { [PEER]: { ...peer, getTask } } });
  const theirs = () => peer.getTask({ id: [...ids][0] });
  const answer = async (text) => peer.as({ token: "boss" }).send(text, { task: await theirs() });
  const shows = (id, text) =>
    eventually(async () => {
      await agent.advance(0);
      expect(textOf(await agent.getTask({ id }))).toContain(text);
    });
  return { agent, ids, line, theirs, answer, shows };
}

describe.each([
  ["plain", plain],
  ["durable", durable],
])("A %s call whose peer asks a guest", (_, define) => {
  it("goes on after each answer, and tells of each wait once", async () => {
    const { agent, answer, shows } = waiting(define(relay));
    const id = await begin(agent, "go", { webhook: "https://receiver.test/" });
    for (const question of ["Pay?", "Sure?"]) {
      await shows(id, question);
      await agent.advance("1m");
      await answer("yes");
      await agent.advance("10s");
    }
    await shows(id, "yes yes");
    expect(progressOf(agent.webhooks.map(({ event }) => event))).toEqual(
      ["Pay?", "Sure?"].map((question) => `Waiting for someone else to answer: ${question}`),
    );
  });

  it("is canceled there too", async () => {
    const { agent, theirs, shows } = waiting(define(relay));
    const id = await begin(agent);
    await shows(id, "Pay?");
    await agent.cancelTask({ id });
    await eventually(async () => expect(stateOf(await theirs())).toBe("CANCELED"));
  });
});

describe("A durable call whose peer asks a guest", () => {
  it("holds no place, adds nothing to its log, and loses nothing in a crash", async () => {
    const run = (task) => (task.text === "other" ? "done" : relay(task));
    const { agent, ids, answer, shows } = waiting(durable(run), { limits: { running: 1 } });
    const id = await begin(agent);
    await shows(id, "Pay?");
    await shows(await begin(agent, "other"), "done");
    const { timeline } = await agent.inspect(id);
    await agent.advance("20m");
    await agent.crash();
    expect((await agent.inspect(id)).timeline).toEqual(timeline);
    await answer("yes");
    await answer("no");
    await agent.advance("10s");
    await shows(id, "yes no");
    expect(ids.size).toBe(1);
  });

  it("goes on while a step beside it keeps the task running", async () => {
    const run = (task) => Promise.race([relay(task), task.step("long", () => new Promise(() => {}))]);
    const { agent, answer, shows } = waiting(durable(run));
    const id = await begin(agent);
    await shows(id, "Pay?");
    await answer("yes");
    await agent.advance("1s");
    await shows(id, "Sure?");
  });

  it("keeps a credential that it was given", async () => {
    const run = async (task) => `${await task.waitFor("key", { auth: "Sign in" })} ${await relay(task)}`;
    const { agent, answer, shows } = waiting(durable(run));
    const id = await begin(agent);
    await agent.authorize(id, "key", "secret");
    await shows(id, "Pay?");
    await agent.advance("2h");
    await answer("yes");
    await answer("no");
    await shows(id, "secret yes no");
  });

  it("fails once the peer has been out of reach for an hour on end", async () => {
    const { agent, line, shows } = waiting(durable(relay));
    const id = await begin(agent);
    await shows(id, "Pay?");
    const states = [];
    for (const [down, time] of [
      [true, "50m"],
      [false, "1m"],
      [true, "50m"],
      [true, "11m"],
    ] as const) {
      line.down = down;
      await agent.advance(time);
      states.push(stateOf(await agent.getTask({ id })));
    }
    expect(states).toEqual(["WORKING", "WORKING", "WORKING", "FAILED"]);
  });
});
