/**
 * `holdfast dev`. Each version of the code gets a process of its own, so nothing of the last one lingers. The last one
 * is stopped only once the next has loaded.
 */
import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { DevConsole } from "../dev/dev-console.ts";
import type { DevFlags, ListenRequest, WorkerMessage } from "../dev/messages.ts";
import { Watcher } from "../dev/watcher.ts";
import { CliError, messageOf } from "../errors.ts";
import { ignoreClosedOutput, note, print } from "../output/terminal.ts";
import { locate } from "../serving/agent-files.ts";

/** How long a worker may take to stop, in milliseconds. It may be stuck in a loop. */
const STOP_TIMEOUT = 5000;
const SOURCE = /^[^.].*\.[cm]?[jt]sx?$|^package(-lock)?\.json$/;

async function stopWorker(worker: ChildProcess | undefined): Promise<void> {
  if (!worker || worker.exitCode !== null || worker.signalCode !== null) return;
  const timer = setTimeout(() => worker.kill("SIGKILL"), STOP_TIMEOUT);
  if (worker.connected) worker.disconnect();
  await once(worker, "exit");
  clearTimeout(timer);
}

export async function develop(files: string[], flags: DevFlags): Promise<void> {
  const paths = files.map(locate);
  if (flags.store?.toLowerCase().startsWith("memory:"))
    throw new CliError("USAGE", "A store in memory would lose its tasks at each reload", {
      hint: "Leave out --store.",
    });
  ignoreClosedOutput();
  const listenRequest: ListenRequest = { ...flags, isFirst: true };
  const page = new DevConsole(flags.consolePort ?? (flags.port === 0 ? 0 : undefined));
  let loading: ChildProcess | undefined;
  let serving: ChildProcess | undefined;
  let handover: Promise<unknown> = Promise.resolve();
  let problem: string | undefined;
  let isStopping = false;
  let giveUp: (failure: CliError) => void;

  // What mends a failure may be a file that could not be loaded, or that did not exist.
  const watcher = new Watcher(reload, (name) => problem !== undefined && (SOURCE.test(name) || problem.includes(name)));

  function failed(worker: ChildProcess, message: string, hint?: string): void {
    if (isStopping || (worker !== loading && worker !== serving)) return;
    // A port that is taken or a store that does not open is not mended by an edit.
    if (worker === serving && listenRequest.isFirst) return giveUp(new CliError("INTERNAL", message, { hint }));
    if (worker === loading) loading = undefined;
    else serving = undefined;
    problem = message;
    note(`Error: ${message.replaceAll("\n", "\n  ")}${hint ? `\nHint: ${hint}` : ""}`);
    note(`${serving ? "The last version that loaded is still served" : "Nothing is served"}. Waiting for a change.`);
  }

  function noConsole(cause: unknown): void {
    giveUp(
      new CliError("USAGE", `The console could not start: ${messageOf(cause)}`, {
        hint: "Try another --console-port.",
      }),
    );
  }

  async function takeOver(worker: ChildProcess): Promise<void> {
    if (worker !== loading || isStopping) return;
    const last = serving;
    serving = worker;
    loading = undefined;
    problem = undefined;
    await stopWorker(last);
    worker.send(listenRequest, () => {});
  }

  function reload(): void {
    if (isStopping) return;
    loading?.kill("SIGKILL");
    const startedAt = Date.now();
    const worker = fork(new URL("../dev/worker.js", import.meta.url), paths);
    loading = worker;
    worker.on("message", (report: WorkerMessage) => {
      if (report.kind === "imported") watcher.add(report.path, startedAt);
      else if (report.kind === "loaded") handover = handover.then(() => takeOver(worker));
      else if (report.kind === "failed") failed(worker, report.message, report.hint);
      else if (report.kind === "listening") {
        if (!listenRequest.isFirst) print(`Reloaded: in ${Date.now() - startedAt} ms\n`);
        handover = handover.then(() => page.show(worker, report.agents)).catch(noConsole);
        Object.assign(listenRequest, { port: report.port, isFirst: false });
      }
    });
    worker.on("close", (code, signal) => failed(worker, `The agent's process ended (${signal ?? `status ${code}`})`));
  }

  try {
    await new Promise((stop, fail) => {
      giveUp = fail;
      process.once("SIGINT", stop).once("SIGTERM", stop);
      for (const path of paths) watcher.add(path, Number.POSITIVE_INFINITY);
      reload();
    });
  } finally {
    isStopping = true;
    loading?.kill("SIGKILL");
    await handover;
    await stopWorker(serving);
    await handover;
    await page.close();
  }
}
