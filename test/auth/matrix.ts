/** Every operation by the owner, another user, another tenant and nobody, over whatever leads to the agent. */
import { type Agent, type Client, textOf } from "holdfast-a2a";
import { describe, expect, test } from "vitest";
import { OPERATION_NAMES } from "../../dist/protocol/operations.js";
import { message, ON_A_TASK, outcome, spelledOut, WEBHOOK } from "./support.ts";

const agent: Agent = {
  name: "asking",
  description: "Says how many other tasks it can see, and waits",
  auth: spelledOut,
  extendedCard: ({ id, tenant }) => ({ description: `For ${id} of ${tenant}` }),
  run: async (task) => task.needInput(`${(await task.earlierTasks()).length + (await task.referencedTasks()).length}`),
};

/** Serves the agent for one test, with webhooks to loopback allowed, and gives a way to connect with a token. */
export type ServeAgent = (agent: Agent) => Promise<(token?: string) => Promise<Client>>;

/** @param namesTenants False where `tenant` has to name the agent, so that a request cannot name the caller's. */
export function describeIsolation(name: string, serveAgent: ServeAgent, namesTenants = true) {
  const acme = namesTenants ? "acme" : undefined;

  async function start() {
    const as = await serveAgent(agent);
    const owner = await as("alice@acme");
    const sent = message({ contextId: "chat" });
    const { task } = await owner.sendMessage({ message: sent });
    await owner.createTaskPushNotificationConfig({ ...WEBHOOK, taskId: task.id });
    async function expectUntouched() {
      expect(await owner.getTask({ id: task.id })).toEqual(task);
      expect((await owner.listTaskPushNotificationConfigs({ taskId: task.id })).configs).toMatchObject([WEBHOOK]);
    }
    return { as, owner, sent, task, expectUntouched };
  }

  const everything = {
    ...ON_A_TASK,
    listTasks: (client, _id, tenant) => client.listTasks({ tenant }),
    getExtendedAgentCard: (client, _id, tenant) => client.getExtendedAgentCard({ tenant }),
  };

  describe(`Isolation over ${name}`, () => {
    test("the owner can do each of the operations", async () => {
      const { owner, task } = await start();
      expect(Object.keys(everything).sort()).toEqual([...OPERATION_NAMES].sort());
      for (const [name, act] of Object.entries(everything)) expect(await outcome(act(owner, task.id)), name).toBe("OK");
      expect((await owner.listTasks({ tenant: acme })).totalSize).toBe(1);
    });

    test.each([
      ["another user", "bob@acme", undefined],
      ["the same id in another tenant", "alice@globex", undefined],
      ["the same id in no tenant, naming the owner's", "alice", acme],
    ])("to %s, the task is like one that never was", async (_, token, tenant) => {
      const { as, sent, task, expectUntouched } = await start();
      const other = await as(token);
      for (const [name, act] of Object.entries(ON_A_TASK)) {
        const refusal = (id) => act(other, id, tenant).catch((e) => `${e.code} ${e.message.replace(id, "")}`);
        expect(await refusal(task.id), name).toMatch(/^TASK_NOT_FOUND/);
        expect(await refusal(task.id), name).toBe(await refusal(crypto.randomUUID()));
      }
      for (const contextId of [undefined, "chat"])
        expect(await other.listTasks({ tenant, contextId })).toMatchObject({ tasks: [], totalSize: 0 });
      const referring = await other.sendMessage({
        tenant,
        message: message({ contextId: "chat", referenceTaskIds: [task.id] }),
      });
      expect(textOf(referring.task.status.message)).toBe("0");
      expect((await other.sendMessage({ tenant, message: sent })).task.id).not.toBe(task.id);
      expect((await other.getExtendedAgentCard({ tenant })).description).not.toBe("For alice of acme");
      await expectUntouched();
    });

    test.each([
      ["nobody", undefined, "UNAUTHENTICATED"],
      ...(acme ? [["a caller who names a tenant that is not its own", "alice@globex", "PERMISSION_DENIED"]] : []),
    ])("%s is refused every operation", async (_, token, code) => {
      const { as, task, expectUntouched } = await start();
      const other = await as(token);
      for (const [name, act] of Object.entries(everything))
        expect(await outcome(act(other, task.id, acme)), name).toBe(code);
      await expectUntouched();
    });
  });
}
