import { connect, DelegationError, textOf } from "holdfast-a2a";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { publish, serveOfficial } from "../support/official-server.ts";
import { collect, eventually, gate, served } from "../support/served.ts";
import { begin, durable, never, plain, progressOf, start, stateOf } from "./support.ts";

const PEER = "https://peer.test";
const relay = (options) => async (task) => textOf(await task.call(PEER, task.text, options));
const over = (peer, agent) => start(agent, { peers: { [PEER]: peer } });
const painter = () => durable(async (task) => `${task.text} in ${await task.ask("Colour?")}`);

/** An agent that works until `done` opens, and tells the ids of its tasks. */
function worker() {
  const ids = [];
  const done = gate();
  return { ids, done, peer: start(plain((task) => ids.push(task.id) && done.opened)) };
}

describe.each([
  ["plain", plain],
  ["durable", durable],
])("task.call in a %s agent", (_, define) => {
  it("gives the result, and passes progress on", async () => {
    const peer = start(plain((task) => task.progress("half").then(() => "whole")));
    const events = await collect(over(peer, define(relay({ progress: true }))).stream("go"));
    expect([progressOf(events), textOf(events.at(-2))]).toEqual([["half"], "whole"]);
  });

  it("gives a bare reply", async () => {
    const peer = start(plain(never, { reply: () => "hello" }));
    expect(textOf(await over(peer, define(relay())).send("go"))).toBe("hello");
  });

  it("throws when the other task fails", async () => {
    const run = (task) => task.call(PEER, "go").catch((error) => error instanceof DelegationError && error.message);
    const peer = start(plain((task) => task.reject("Too big")));
    expect(textOf(await over(peer, define(run)).send("go"))).toContain("rejected: Too big");
  });

  it("lets the handler answer a question", async () => {
    const agent = over(start(painter()), define(relay({ onQuestion: () => "red" })));
    expect(textOf(await agent.send("door"))).toBe("door in red");
  });

  it("passes the questions of parallel calls up, one at a time", async () => {
    const run = async (t) => (await Promise.all(["a", "b"].map((text) => t.call(PEER, text)))).map(textOf).join();
    const agent = over(start(painter()), define(run));
    let task = await agent.send("go");
    for (const _ of [1, 2]) {
      expect(textOf(task)).toBe("Colour?");
      task = await agent.send("red", { task });
    }
    expect(textOf(task)).toBe("a in red,b in red");
  });

  it("keeps a question in view while other work reports progress", async () => {
    const run = (task) => {
      const onQuestion = () => void setImmediate(() => task.progress("busy"));
      return relay({ onQuestion })(task);
    };
    const agent = over(start(painter()), define(run));
    const task = await agent.send("door");
    await agent.advance(0);
    expect(textOf(await agent.send("red", { task }))).toBe("door in red");
  });

  it("passes up a need for a credential, and goes on when told that it was given", async () => {
    const peer = start(durable((task) => task.waitFor("login", { auth: task.id }).then(() => "in")));
    const agent = over(peer, define(relay()));
    const task = await agent.send("too early", { task: await agent.send("go") });
    expect(stateOf(task)).toBe("AUTH_REQUIRED");
    await peer.authorize(textOf(task), "login", "secret");
    expect(textOf(await agent.send("done", { task }))).toBe("in");
  });

  it("cancels down a chain of three", async () => {
    const { peer, ids } = worker();
    const agent = over(over(peer, define(relay())), define(relay()));
    const id = await begin(agent);
    await eventually(() => expect(ids).toHaveLength(1));
    await agent.cancelTask({ id });
    expect(stateOf(await peer.settled(ids[0]))).toBe("CANCELED");
  });

  it("cancels down a chain that waits for an answer, after a crash too", async () => {
    const peer = start(plain((task) => task.needInput(task.id)));
    const middle = over(peer, durable(relay()));
    const agent = over(middle, define(relay()));
    const task = await agent.send("go");
    await middle.crash();
    await agent.crash();
    // The crash has ended a plain task already.
    if (define === durable) await agent.cancelTask({ id: task.id });
    await eventually(async () => expect(stateOf(await peer.getTask({ id: textOf(task) }))).toBe("CANCELED"));
  });

  it("ends a loop with an error", async () => {
    const peers = {};
    peers[PEER] = start(define(relay()), { peers });
    expect(textOf(await peers[PEER].send("go"))).toContain("in a loop");
  });

  it("keeps an answer for an agent that is out of reach", async () => {
    const { url } = await served(painter());
    const failing = vi.fn(fetch);
    const agent = over(await connect(url, { fetch: failing }), define(relay()));
    const task = await agent.send("door");
    failing.mockRejectedValueOnce(new TypeError("fetch failed"));
    expect(textOf(await agent.send("red", { task }))).toBe("door in red");
  });

  it("works with an agent on the official SDK", async () => {
    const official = await serveOfficial({
      async execute({ taskId, contextId, task }, bus) {
        const status = (state, message) =>
          publish(bus, { statusUpdate: { taskId, contextId, status: { state, message } } });
        publish(bus, { task: { id: taskId, contextId, status: { state: "TASK_STATE_WORKING" } } });
        if (task) {
          publish(bus, {
            artifactUpdate: { taskId, contextId, artifact: { artifactId: "a", parts: [{ text: "done" }] } },
          });
          status("TASK_STATE_COMPLETED");
        } else status("TASK_STATE_INPUT_REQUIRED", { messageId: "q", role: "ROLE_AGENT", parts: [{ text: "Sure?" }] });
        bus.finished();
      },
    });
    onTestFinished(official.close);
    const client = await (await served(define(async (task) => textOf(await task.call(official.url, "go"))))).client();
    const task = await client.send("go");
    expect([textOf(task), textOf(await client.send("yes", { task }))]).toEqual(["Sure?", "done"]);
  });
});

it("lets a durable handler put the other agent's question in its own words", async () => {
  const run = (task) => relay({ onQuestion: (asking) => task.ask(`The painter asks: ${textOf(asking)}`) })(task);
  const agent = over(start(painter()), durable(run));
  const task = await agent.send("door");
  expect([task, await agent.send("red", { task })].map(textOf)).toEqual(["The painter asks: Colour?", "door in red"]);
});

describe("after a crash, a durable call", () => {
  it("picks up the task that it started", async () => {
    const { peer, ids, done } = worker();
    const agent = over(peer, durable(relay()));
    const id = await begin(agent);
    await eventually(() => expect(ids).toHaveLength(1));
    await agent.crash();
    done.open("made");
    expect([textOf(await agent.settled(id)), ids.length]).toEqual(["made", 1]);
  });

  it("passes on the progress that follows", async () => {
    const peer = start(
      durable(async (task) => {
        await task.progress("one");
        await task.sleep("1m");
        await task.progress("two");
      }),
    );
    const agent = over(peer, durable(relay({ progress: true })));
    const told = () => progressOf(agent.webhooks.map(({ event }) => event));
    await begin(agent, "go", { webhook: "https://receiver.test/" });
    await eventually(() => expect(told()).toEqual(["one"]));
    await agent.crash();
    await peer.advance("1m");
    await eventually(() => expect(told()).toEqual(["one", "two"]));
  });

  it("still passes the answer down", async () => {
    const agent = over(start(painter()), durable(relay()));
    const task = await agent.send("door");
    await agent.crash();
    expect(textOf(await agent.send("red", { task }))).toBe("door in red");
  });
});
