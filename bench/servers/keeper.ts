/** Holdfast with its defaults, for the trials of how much it can hold. */
import { setImmediate as tick } from "node:timers/promises";
import { bearer, defineAgent, serve } from "holdfast-a2a";
import { answer } from "../child.ts";
import { commandOf } from "../script.ts";

const about = { name: "bench", description: "Does what the benchmark asks" };
/** The task that was told to `feed`, which runs until `finish`. */
let feed: { progress(text: string): unknown; finish(): void } | undefined;
let reported = 0;

const plain = defineAgent({
  ...about,
  run(task) {
    const { verb } = commandOf(task.text);
    if (verb === "ask") return task.needInput(task.text);
    if (verb === "fail") return task.fail(task.text);
    if (verb !== "feed") return task.text;
    return new Promise<undefined>((resolve) => {
      feed = { progress: (text) => task.progress(text), finish: () => resolve(undefined) };
    });
  },
});

const durable = defineAgent({
  ...about,
  durable: true,
  run: (task) => (commandOf(task.text).verb === "ask" ? task.ask(task.text) : task.text),
});

const calls = {
  /** With `auth`, a token is its caller's id. */
  async start(setup: { store: string; durable?: boolean; auth?: boolean; patience?: number }): Promise<string> {
    const { store, patience } = setup;
    const auth = setup.auth ? bearer((id) => ({ id })) : undefined;
    return (await serve({ ...(setup.durable ? durable : plain), auth }, { port: 0, store, patience })).url;
  },

  /** Has the feeding task report its progress, once a tick. Each report starts with `#`, its number and a space. */
  async report({ events, bytes }: { events: number; bytes: number }): Promise<void> {
    for (let count = 0; count < events; count++) {
      await feed?.progress(`#${++reported} `.padEnd(bytes, "x"));
      await tick();
    }
  },

  finish: (): void => feed?.finish(),
};

export type KeeperCalls = typeof calls;
answer(calls);
