/** One task with many followers, with and without one that has stopped reading. */
import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { createInterface } from "node:readline";
import type { StreamResponse, Task } from "holdfast-a2a";
import { Caller, sendRequest } from "../load/json-rpc.ts";
import { check } from "../load/operation.ts";
import { overSse, type Subscription, subscribeRequest } from "../load/subscriptions.ts";
import { median } from "../median.ts";
import { format } from "../report.ts";
import type { Finding, Trial } from "../trials.ts";
import { type Keeper, withKeeper } from "./keeper.ts";

const NAME = "1,000 followers, one stalled";
const FOLLOWERS = 1000;
const ROUNDS = 9;
const ROUND = { events: 200, bytes: 100 };
/** 100 MB, which only the stalled follower is there for. */
const LONG = { events: 5000, bytes: 20_000 };
/** Every event repeats its call's id, so with this one the system's socket buffers are full within the warm-up. */
const BULKY_ID = "x".repeat(50_000);
/** By default, a follower that reads nothing for 30 seconds is dropped. */
const PATIENCE = 600_000;
/** Within the noise of a round. */
const SLOWDOWN = 1.1;
const GROWTH_MB = 2;

class Audience {
  readonly keeper: Keeper;
  id = "";
  followers: Subscription[] = [];
  reported = 0;

  constructor(keeper: Keeper) {
    this.keeper = keeper;
  }

  async gather(followers: number): Promise<void> {
    const feed = sendRequest("feed now", { request: `,"configuration":{"returnImmediately":true}` });
    this.id = (await new Caller(this.keeper.url).call<{ task: Task }>("SendMessage", feed)).task.id;
    const subscribe = overSse(this.keeper.url);
    this.followers = await this.keeper.times(followers, () => subscribe(this.id));
  }

  /** Gives the milliseconds until every follower that reads has the last event. */
  async hear(events: number, bytes: number): Promise<number> {
    const start = performance.now();
    await this.keeper.process.call("report", { events, bytes });
    this.reported += events;
    await Promise.all(this.followers.map((follower) => follower.hears(`#${this.reported} `)));
    return performance.now() - start;
  }

  /** Bytes of the heap, and of buffers outside it. */
  async held(): Promise<number> {
    const { heapUsed, external } = await this.keeper.process.call("memory");
    return heapUsed + external;
  }
}

async function stall({ keeper, id }: Audience): Promise<IncomingMessage> {
  const headers = { "a2a-version": "1.0", "content-type": "application/json" };
  const call = request(keeper.url, { method: "POST", headers, agent: false }).end(subscribeRequest(id, BULKY_ID));
  return (await once(call, "response"))[0].on("error", () => {});
}

async function catchUp(stalled: IncomingMessage, reported: number): Promise<void> {
  let seen = 0;
  for await (const input of createInterface({ input: stalled })) {
    const event: StreamResponse = input.startsWith("data:") ? JSON.parse(input.slice(5)).result : {};
    const text = event.statusUpdate?.status.message?.parts[0]?.text;
    if (text) check(text.startsWith(`#${++seen} `), "the next event", event);
  }
  check(seen === reported, `all ${reported} events at the stalled follower`, seen);
}

async function compare(calm: Audience, troubled: Audience, scale: number): Promise<Finding[]> {
  const [followers, events] = [Math.ceil(FOLLOWERS * scale), Math.ceil(ROUND.events * scale)];
  await Promise.all([calm.gather(followers), troubled.gather(followers - 1)]);
  const stalled = await stall(troubled);
  const times = new Map([calm, troubled].map((audience) => [audience, [] as number[]]));
  for (let round = 0; round <= ROUNDS; round++) {
    for (const audience of round % 2 ? [calm, troubled] : [troubled, calm]) {
      const time = await audience.hear(events, ROUND.bytes);
      if (round > 0) times.get(audience)?.push(time);
    }
  }
  const [without = 0, withOne = 0] = [...times.values()].map(median);

  for (const { stream } of troubled.followers.splice(0)) stream.destroy();
  await troubled.hear(1, ROUND.bytes);
  const before = await troubled.held();
  await troubled.hear(Math.ceil(LONG.events * scale), LONG.bytes);
  const growth = ((await troubled.held()) - before) / 1e6;
  await troubled.keeper.process.call("finish");
  await catchUp(stalled, troubled.reported);

  const rate = (ms: number): string => format((followers * events * 1000) / ms);
  return [
    {
      name: `${NAME}: the others' time`,
      measured: `${format(withOne / without)}x of none stalled: ${rate(withOne)} / ${rate(without)} events a second`,
      target: `≤ ${SLOWDOWN}x`,
      met: withOne / without <= SLOWDOWN,
    },
    {
      name: `${NAME}: memory`,
      measured: `${format(growth)} MB more after ${format((LONG.events * LONG.bytes * scale) / 1e6)} MB unread`,
      target: `≤ ${GROWTH_MB} MB`,
      met: growth <= GROWTH_MB,
    },
  ];
}

export const followers: Trial = {
  name: NAME,
  async run({ stores, scale }) {
    const [first, second] = [await stores.create("sqlite"), await stores.create("sqlite")];
    return withKeeper({ store: first, patience: PATIENCE }, (calm) =>
      withKeeper({ store: second, patience: PATIENCE }, (troubled) =>
        compare(new Audience(calm), new Audience(troubled), scale),
      ),
    );
  },
};
