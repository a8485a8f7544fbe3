/** Compiled, never run. */
import { bearer, type Caller, defineAgent } from "holdfast-a2a";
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
