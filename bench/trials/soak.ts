/** Mixed work on SQLite at twice the rate that the server can serve, ended by `kill -9` and an audit. */
import { setTimeout as sleep } from "node:timers/promises";
import { Child } from "../child.ts";
import type { SoakCalls, Times } from "../load/soak.ts";
import { median } from "../median.ts";
import type { MixedCalls } from "../servers/mixed.ts";
import type { Finding, Trial } from "../trials.ts";

const SECONDS = 600;
/** More than the callers that the server's queue can keep waiting. */
const CONNECTIONS = 14_000;
const SAMPLES = 40;
const PROMPT_MS = 250;

const whole = (value: number): string => Math.round(value).toLocaleString("en");
const megabytes = (sizes: number[]): string => `${sizes.map((bytes) => whole(bytes / 1e6)).join(", ")} MB`;
const spread = ({ count, median, p99 }: Times): string =>
  count > 0 ? `${whole(count)}: median ${whole(median)} ms, 99th percentile ${whole(p99)} ms` : "none";

/** @param callers Enough to keep the server at its limit while its capacity is measured. */
function soak(name: string, { pause, callers }: { pause: number; callers: number }): Trial {
  return {
    name,
    extra: true,
    async run({ stores, scale }): Promise<Finding[]> {
      const seconds = SECONDS * scale;
      /** Only a run of a few seconds has less than the full pressure. */
      const size = Math.min(1, seconds / 10);
      const setup = { store: await stores.create("sqlite"), pause: pause * size };
      const [server, restarted] = [
        new Child<MixedCalls>("servers/mixed.js"),
        new Child<MixedCalls>("servers/mixed.js"),
      ];
      const load = new Child<SoakCalls>("load/soak.js");
      try {
        await load.call("connect", {
          url: await server.call("start", setup),
          connections: Math.ceil(CONNECTIONS * size),
        });
        const probe = { callers: Math.ceil(callers * size), seconds: Math.min(10, seconds / 6) };
        const capacity = await load.call("capacity", probe);
        const offer = { rate: 2 * capacity, seconds, server: await server.call("pid") };
        const [{ served, refused, late, unsent, failed, failure }, { resident, live }] = await Promise.all([
          load.call("offer", offer, seconds),
          memoryOver(server, seconds),
        ]);
        await server.stop();
        const { acknowledged, lost } = await load.call("audit", await restarted.call("start", setup), seconds);

        const quarters = [0, 1, 2, 3].map((at) => median(resident.slice((at * SAMPLES) / 4, ((at + 1) * SAMPLES) / 4)));
        const [, second = 0, , last = 0] = quarters;
        const goodput = served.count / seconds;
        return [
          {
            name: `${name}: jobs served`,
            measured: `${whole(goodput)}/s of ${whole(offer.rate)}/s offered, ${whole((100 * goodput) / capacity)}% of capacity; ${spread(served)}`,
          },
          {
            name: `${name}: refusals`,
            measured: `${spread(refused)}; ${whole(unsent)} found no connection, ${whole(failed)} failed${failure ? ` (${failure})` : ""}`,
            target: `99th percentile under ${PROMPT_MS} ms, and no other failure`,
            met: refused.count > 0 && refused.p99 < PROMPT_MS && unsent + failed === 0,
          },
          { name: `${name}: the load's own delay, within those times`, measured: spread(late) },
          {
            name: `${name}: resident memory`,
            measured: `${megabytes(quarters)}, by quarter; live heap ${megabytes(live)}`,
            target: "the last quarter within 10% of the second",
            met: last <= 1.1 * second,
          },
          {
            name: `${name}: after kill -9`,
            measured: `${whole(lost)} lost of ${whole(acknowledged)} acknowledged tasks`,
            target: "none lost",
            met: acknowledged > 0 && lost === 0,
          },
        ];
      } finally {
        await Promise.all([load.stop(), server.stop(), restarted.stop()]);
      }
    },
  };
}

/** Bytes, at even intervals, for as long as the server lives. A collection stops it, so the live heap is read seldom. */
async function memoryOver(server: Child<MixedCalls>, seconds: number): Promise<Record<"resident" | "live", number[]>> {
  const start = performance.now();
  const resident: number[] = [];
  const live: number[] = [];
  try {
    for (let sample = 0; sample < SAMPLES; sample++) {
      await sleep(Math.max(0, start + (sample * seconds * 1000) / SAMPLES - performance.now()));
      resident.push(await server.call("resident"));
      if (sample % (SAMPLES / 4) === SAMPLES / 8) live.push((await server.call("memory")).heapUsed);
    }
  } catch {
    // The kill has come before the last samples.
  }
  return { resident, live };
}

export const SOAKS: readonly Trial[] = [
  soak("soak, instant handlers", { pause: 0, callers: 128 }),
  soak("soak, handlers of 1 s", { pause: 1000, callers: 1200 }),
];
