import { AgentCard, TaskState } from "@a2a-js/sdk";
import { AgentEvent, RequestContext } from "@a2a-js/sdk/server";
import { bearer, textOf } from "holdfast-a2a";
import { fromExecutor } from "holdfast-a2a/official";
import { describe, expect, test } from "vitest";
import { never, start, stateOf } from "../agent/support.ts";
import { makeFolder } from "../support/folder.ts";
import { byName, collect, eventually, gate, served } from "../support/served.ts";
import { executorOf, NAMED } from "./executors.ts";

const adapted = (script, options = {}, cancelTask = undefined) =>
  start(fromExecutor(executorOf(script, cancelTask), { ...NAMED, ...options }));

describe("an executor runs once for a message", () => {
  test.for(["message", "task"])("that it answers with a %s, repeated at once on two replicas", async (kind, t) => {
    const folder = makeFolder({});
    t.onTestFinished(folder.remove);
    const { open, opened } = gate();
    let runs = 0;
    const executor = executorOf(async (say) => {
      runs++;
      await opened;
      if (kind === "message") return say.message("pong");
      say.task();
      say.status("COMPLETED", "pong");
    });
    const replica = async () =>
      (await served(fromExecutor(executor, NAMED), { store: `sqlite:${folder.path}/tasks.db` })).client();
    const [a, b] = [await replica(), await replica()];
    const same = { messageId: crypto.randomUUID() };
    const sends = Promise.all([a.send("ping", same), b.send("ping", same)]);
    const streams = Promise.all([a, b].map((client) => collect(client.stream("ping", same))));
    await eventually(() => expect(runs).toBe(1));
    open();
    const [first, second] = await sends;
    expect(textOf(first)).toBe("pong");
    expect("messageId" in first).toBe(kind === "message");
    expect(second).toEqual(first);
    expect(await b.send("ping", { ...same, returnImmediately: true })).toEqual(first);
    for (const events of await streams) {
      if (kind === "message") expect(events).toEqual([{ message: first }]);
      else expect(events[0].task.id).toBe(first.id);
    }
    expect(runs).toBe(1);
  });

  test("even when its process is lost before its first event", async () => {
    let runs = 0;
    const agent = adapted(() => ++runs && never());
    const same = { messageId: crypto.randomUUID() };
    const lost = agent.send("pay", same);
    lost.catch(() => {});
    await eventually(() => expect(runs).toBe(1));
    await agent.crash();
    expect(stateOf(await agent.send("pay", same))).toBe("FAILED");
    expect(runs).toBe(1);
  });
});

test("the request context is the SDK's, with the user, extensions, metadata and the caller's own references", async () => {
  const seen = [];
  const uri = "https://example.com/extensions/metric";
  const agent = adapted(
    (say, context) => {
      seen.push(context);
      say.task();
      say.status("COMPLETED");
    },
    { auth: bearer((id) => ({ id, role: "buyer" })), extensions: [{ uri }] },
  );
  const ada = agent.as({ token: "ada", extensions: [uri, "https://example.com/unknown"] });
  const [hers, his] = [await ada.send("one"), await agent.as({ token: "bob" }).send("two")];
  const message = { messageId: "m", role: "ROLE_USER", parts: [{ raw: "AAE=" }], referenceTaskIds: [his.id, hers.id] };
  const { task } = await ada.sendMessage({ message, metadata: { trace: 7 } });
  const context = seen[2];
  expect(context).toBeInstanceOf(RequestContext);
  expect(context).toMatchObject({ taskId: task.id, contextId: task.contextId, task: undefined });
  expect(context.request.metadata).toEqual({ trace: 7 });
  expect([...context.userMessage.parts[0].content.value]).toEqual([0, 1]);
  expect(context.referenceTasks).toMatchObject([{ id: hers.id, status: { state: TaskState.TASK_STATE_COMPLETED } }]);
  expect(context.context.user).toMatchObject({ isAuthenticated: true, userName: "ada", role: "buyer" });
  expect(context.context.requestedExtensions).toEqual([uri]);
});

test("the user is a stranger without auth, and of the executor's own class with `user`", async () => {
  class Member {
    isAuthenticated = true;
    userName = "member";
  }
  const tell = (say, { context: { user } }) => say.message(`${user.isAuthenticated} ${user instanceof Member}`);
  expect(textOf(await adapted(tell).send("who"))).toBe("false false");
  const guarded = adapted(tell, { auth: byName, user: () => new Member() });
  expect(textOf(await guarded.as({ token: "ada" }).send("who"))).toBe("true true");
});

test("a cancel ends the task at once and calls cancelTask, whatever that does", async () => {
  const canceled = [];
  const agent = adapted(
    (say) => say.task() ?? never(),
    {},
    async (id) => {
      canceled.push(id);
      throw new Error("cannot");
    },
  );
  const { id } = await agent.send("go", { returnImmediately: true });
  expect(stateOf(await agent.cancelTask({ id }))).toBe("CANCELED");
  expect(canceled).toEqual([id]);
});

test("events that come after execute has returned still count", async () => {
  const later = gate();
  const agent = adapted((say) => {
    say.task();
    later.opened.then(() => say.artifact("a", "late") ?? say.status("COMPLETED"));
  });
  const { id } = await agent.send("go", { returnImmediately: true });
  later.open();
  const task = await agent.settled(id);
  expect([stateOf(task), textOf(task)]).toEqual(["COMPLETED", "late"]);
});

test.each([
  ["throws", () => Promise.reject(new Error("the secret")), /the secret/],
  ["throws after its task", (say) => say.task() ?? Promise.reject(new Error("the secret")), /the secret/],
  ["returns and falls silent", (say) => say.task(), /published nothing for 5 ms/],
  ["finishes its bus early", (say, _, bus) => say.task() ?? bus.finished() ?? never(), /called finished/],
  ["publishes what is no event", (_say, _, bus) => bus.publish({ kind: "status-update" }), /not an event of/],
  [
    "publishes what JSON cannot hold",
    (_say, _, bus) => bus.publish(AgentEvent.task({ id: "t", status: { state: 1 }, metadata: { m: new Map() } })),
    /Map/,
  ],
])("an executor that %s fails its task, and the cause goes to the log alone", async (_, script, cause) => {
  const agent = adapted(script, { silence: 5 });
  const task = await agent.send("go");
  expect(stateOf(task)).toBe("FAILED");
  expect(textOf(task)).not.toMatch(cause);
  expect(agent.logs[0].err.message).toMatch(cause);
});

test("AUTH_REQUIRED in an executor that runs on is a wait within the turn", async () => {
  const granted = gate();
  const agent = adapted(async (say) => {
    say.task();
    say.status("AUTH_REQUIRED", "Sign in");
    await granted.opened;
    say.status("WORKING");
    say.status("COMPLETED", "Welcome");
  });
  const waiting = await agent.send("go");
  expect([stateOf(waiting), textOf(waiting)]).toEqual(["AUTH_REQUIRED", "Sign in"]);
  const events = agent.subscribeToTask({ id: waiting.id })[Symbol.asyncIterator]();
  await events.next();
  granted.open();
  const rest = await collect({ [Symbol.asyncIterator]: () => events });
  expect(rest.map(({ statusUpdate }) => stateOf(statusUpdate))).toEqual(["WORKING", "COMPLETED"]);
});

test("a Message in a later turn leaves the task open, and a restart between turns loses nothing", async () => {
  const agent = adapted((say, { task }) => {
    if (!task) return say.task() ?? say.status("INPUT_REQUIRED", "Which?");
    return task.history.length < 5 ? say.message("Pardon?") : say.status("COMPLETED", "Done");
  });
  const again = await agent.send("mumble", { task: await agent.send("go") });
  expect([stateOf(again), textOf(again)]).toEqual(["INPUT_REQUIRED", "Pardon?"]);
  await agent.crash();
  expect(stateOf(await agent.send("red", { task: again }))).toBe("COMPLETED");
});

describe("the SDK's card", () => {
  const described = {
    name: "Movies",
    description: "Knows films",
    version: "2.0.0",
    defaultInputModes: ["text"],
    skills: [{ id: "chat", name: "Chat", description: "Talks", tags: ["film"], inputModes: ["text"] }],
  };
  const executor = executorOf((say) => say.message("hello"));

  test("describes the agent, and its loose input modes refuse nothing", async () => {
    const agent = start(fromExecutor(executor, { card: AgentCard.fromJSON(described) }));
    expect(agent.card).toMatchObject({ name: "Movies", version: "2.0.0", skills: described.skills });
    expect(textOf(await agent.send("hi"))).toBe("hello");
  });

  test("is refused without scopes if it names any", () => {
    const card = AgentCard.fromJSON({
      ...described,
      securityRequirements: [{ schemes: { key: { list: ["admin"] } } }],
    });
    expect(() => fromExecutor(executor, { card, auth: byName })).toThrow(/scopes \(admin\)/);
    expect(fromExecutor(executor, { card, auth: byName, scopes: ["admin"] }).scopes).toEqual(["admin"]);
  });

  test("is refused without auth if it asks for credentials", () => {
    const securitySchemes = { key: { httpAuthSecurityScheme: { scheme: "Bearer" } } };
    const card = AgentCard.fromJSON({ ...described, securitySchemes });
    expect(() => fromExecutor(executor, { card })).toThrow(/needs auth/);
    expect(fromExecutor(executor, { card, auth: byName }).name).toBe("Movies");
  });
});
