/**
 * Gives each test file a time limit, which covers its imports and hooks too. Past it, what is still open is printed and
 * the file's process ends. A thread keeps the time, so fake timers and endless loops cannot stop it.
 */
import { Worker } from "node:worker_threads";
import { beforeEach, expect } from "vitest";

const seconds = Number(process.env.HOLDFAST_TEST_FILE_SECONDS || 600);
let lastTest = "none yet";
beforeEach(({ task }) => {
  lastTest = task.name;
});

function describeHandle({ type, localEndpoint, remoteEndpoint, pid, filename, firesInMsFromNow }) {
  const address = (endpoint) => endpoint && `${endpoint.ip4 ?? endpoint.ip6 ?? endpoint.host}:${endpoint.port}`;
  if (type === "tcp")
    return `socket ${address(localEndpoint)} ${remoteEndpoint ? `to ${address(remoteEndpoint)}` : "listening"}`;
  if (type === "timer") return `timers, the next in ${firesInMsFromNow} ms`;
  return `${type} ${pid ?? filename ?? ""}`;
}

/** The watchdog has the inspector call this, in the middle of whatever the main thread is doing. */
globalThis.describeOpenHandles = () => {
  const frames = new Error().stack.split("\n").slice(3);
  process.report.excludeNetwork = true;
  const handles = process.report.getReport().libuv.filter(({ is_active, is_referenced, type }) => {
    return ["tcp", "process"].includes(type) || (is_active && is_referenced && !["loop", "pipe"].includes(type));
  });
  const counts = new Map();
  for (const name of process.getActiveResourcesInfo()) counts.set(name, (counts.get(name) ?? 0) + 1);
  const text = [
    `Last test begun: ${lastTest}`,
    `Still open: ${[...counts].map(([name, count]) => `${count} ${name}`).join(", ")}`,
    ...handles.map((handle) => `  ${describeHandle(handle)}`),
    frames.length > 0 ? `Running:\n${frames.join("\n")}` : "No code is running.",
  ].join("\n");
  return { text, children: handles.flatMap(({ pid }) => pid ?? []) };
};

const workerData = { seconds, file: expect.getState().testPath };
new Worker(new URL("time-limit-watchdog.mjs", import.meta.url), { workerData, execArgv: [] }).unref();
