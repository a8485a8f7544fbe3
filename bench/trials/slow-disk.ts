/** SQLite on a disk whose every sync takes 5 ms longer, as a cloud's network disks do. */
import { execFileSync } from "node:child_process";
import { statSync } from "node:fs";
import { dirname, join } from "node:path";
import { Child } from "../child.ts";
import type { LoadCalls, Tally } from "../load/main.ts";
import type { WorkloadName } from "../load/workloads.ts";
import type { ServerCalls } from "../measure.ts";
import type { Stores } from "../stores.ts";
import type { Finding, Trial } from "../trials.ts";

const SYNC_MS = 5;
const SECONDS = 3;
const WRITERS = 64;

const SHIM = `
  #define _GNU_SOURCE
  #include <dlfcn.h>
  #include <unistd.h>
  #define SLOW(name) int name(int fd) { usleep(${SYNC_MS * 1000}); return ((int (*)(int))dlsym(RTLD_NEXT, #name))(fd); }
  SLOW(fsync)
  SLOW(fdatasync)`;

type Measure = (work: WorkloadName, connections: number, beside?: "writers") => Promise<Tally>;

/** Starts a server on a new file, and lets `use` measure it. Also gives the largest size of its write-ahead log. */
async function onDisk<T>(
  { stores, scale, server: name, slow }: { stores: Stores; scale: number; server: string; slow: boolean },
  use: (measure: Measure) => Promise<T>,
): Promise<T & { walBytes: number }> {
  const store = await stores.create("sqlite");
  const path = store.slice("sqlite:".length);
  const shim = join(dirname(path), "slow-sync.so");
  if (slow) execFileSync("cc", ["-shared", "-fPIC", "-xc", "-", "-o", shim, "-ldl"], { input: SHIM });
  const server = new Child<ServerCalls>(`servers/${name}.js`, slow ? { LD_PRELOAD: shim } : {});
  const [load, writers] = [new Child<LoadCalls>("load/main.js"), new Child<LoadCalls>("load/main.js")];
  let walBytes = 0;
  const weigh = (): void => {
    walBytes = Math.max(walBytes, statSync(`${path}-wal`, { throwIfNoEntry: false })?.size ?? 0);
  };
  const weighing = setInterval(weigh, 50);
  try {
    const url = await server.call("start", { store, work: "send" });
    await writers.call("prepare", { work: "send", urls: [url], connections: WRITERS });
    const measure: Measure = async (work, connections, beside) => {
      await load.call("prepare", { work, urls: [url, url], connections });
      const round = async (seconds: number): Promise<Tally> =>
        (await Promise.all([load.call("run", seconds), beside && writers.call("run", seconds)]))[0];
      await round((SECONDS * scale) / 3);
      return round(SECONDS * scale);
    };
    if (slow) {
      const { medianMs } = await measure("send", 1);
      if (medianMs < SYNC_MS) throw new Error(`The slow disk is not in effect: a send took ${medianMs} ms`);
    }
    const result = await use(measure);
    return { ...result, walBytes };
  } finally {
    clearInterval(weighing);
    await Promise.all([load.stop(), writers.stop(), server.stop()]);
  }
}

const everything = async (measure: Measure): Promise<Record<"sends" | "gets" | "events" | "streams", Tally>> => ({
  sends: await measure("send", WRITERS),
  gets: await measure("get", 1, "writers"),
  events: await measure("follow", 4, "writers"),
  streams: await measure("stream100", 8, "writers"),
});

const rate = ({ operations, seconds }: Tally): number => operations / seconds;
const perSecond = (tally: Tally): string => `${Math.round(rate(tally)).toLocaleString("en")}/s`;
const times = ({ medianMs, p99Ms }: Tally): string =>
  `median ${medianMs.toFixed(1)} ms, 99th percentile ${p99Ms.toFixed(1)} ms`;

export const slowDisk: Trial = {
  name: "slow disk",
  async run(setup): Promise<Finding[]> {
    if (process.platform !== "linux") return [{ name: "slow disk", measured: "skipped: it needs Linux" }];
    const usual = await onDisk({ ...setup, server: "holdfast", slow: false }, everything);
    const slow = await onDisk({ ...setup, server: "holdfast", slow: true }, everything);
    const peer = await onDisk({ ...setup, server: "official", slow: true }, async (measure) => ({
      sends: await measure("send", WRITERS),
    }));
    const beside = (show: (disk: typeof slow) => string): string => `${show(slow)} (usual disk: ${show(usual)})`;
    return [
      {
        name: "slow disk: blocking sends",
        measured: `${beside(({ sends }) => perSecond(sends))}; ${(rate(slow.sends) / rate(peer.sends)).toFixed(0)}x the official SDK's ${perSecond(peer.sends)}`,
      },
      {
        name: "slow disk: GetTask by one caller, beside writers",
        measured: beside(({ gets }) => `${perSecond(gets)}, ${times(gets)}`),
        target: "a median under half a sync",
        met: slow.gets.medianMs < SYNC_MS / 2,
      },
      {
        name: "slow disk: from a handler's chunk to its follower, beside writers",
        measured: beside(({ events }) => times(events)),
        // A chunk is told only once committed, so it waits for the commit under way and for its own.
        target: "a median at most three syncs longer",
        met: slow.events.medianMs <= usual.events.medianMs + 3 * SYNC_MS,
      },
      {
        name: "slow disk: streams of 100, 8 at once, beside writers",
        measured: beside(({ streams }) => `${perSecond(streams)}, ${times(streams)}`),
        target: "at least half the usual rate",
        met: rate(slow.streams) >= rate(usual.streams) / 2,
      },
      {
        name: "slow disk: the write-ahead log at its largest",
        measured: beside(({ walBytes }) => `${Math.round(walBytes / 1e6)} MB`),
      },
    ];
  },
};
