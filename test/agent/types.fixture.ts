/** Compiled, never run. */
import { allOf, apiKey, bearer, type Caller, defineAgent, mutualTls, openIdConnect } from "holdfast-a2a";
import { testAgent } from "holdfast-a2a/testing";
import { z } from "zod";

type Equal<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function typeOf<A>(value: A): { is<B>(...proof: Equal<A, B> extends true ? [] : [never]): void };
const about = { name: "a", description: "A" };

defineAgent({
  ...about,
  run(task) {
    typeOf(task.caller).is<Caller | undefined>();
    // @ts-expect-error: only in a durable agent
    task.step("a", () => 1);
    // @ts-expect-error: only in a durable agent
    task.ask("?");
    // @ts-expect-error: only in a durable agent
    task.sleep(1);
    // @ts-expect-error: only in a durable agent
    task.waitFor("a");
  },
});

const agent = defineAgent({
  ...about,
  durable: true,
  auth: bearer(async (token) => (token ? { id: token, admin: true } : undefined)),
  async run(task) {
    typeOf(task.caller.admin).is<boolean>();
    typeOf(await task.step("a", async () => ({ n: 1, at: new Date() }))).is<{ n: number; at: string }>();
    typeOf(await task.step("a", ({ key }) => [key])).is<string[]>();
    typeOf(await task.step("a", () => new Uint8Array())).is<Uint8Array>();
    typeOf(await task.ask("?")).is<string>();
    typeOf(await task.ask("?", z.object({ ok: z.boolean() }))).is<{ ok: boolean }>();
    const answer = await task.ask("?", z.number(), { details: true });
    typeOf(answer.value).is<number>();
    typeOf(answer.caller.admin).is<boolean>();
    // @ts-expect-error: a replay could not skip a stream that has begun
    task.stream(["a"]);
  },
});

testAgent(agent);

const login = openIdConnect({ issuer: "https://a.test", audience: "a", caller: ({ sub }) => ({ name: sub }) });
const key = apiKey((id) => ({ id, plan: 1 }));

defineAgent({
  ...about,
  auth: [login, key],
  run({ caller }) {
    if ("plan" in caller) typeOf(caller.plan).is<number>();
    else typeOf(caller.name).is<string>();
  },
});

defineAgent({
  ...about,
  durable: true,
  auth: allOf(login, key, mutualTls()),
  access: ({ caller, owner }) => caller.plan > owner.plan,
  skills: [{ id: "a", description: "A", run: (task) => task.step("a", () => typeOf(task.caller.plan).is<number>()) }],
  run: (task) => typeOf(task.caller.name).is<string>(),
});
