/** The life of a server that a command runs. */

import { constants } from "node:os";
import { type Agent, type Logger, type ServeOptions, type Server, serve } from "../../index.ts";
import { defaultStore } from "../../toolkit/index.ts";
import { CliError, throwUsageError } from "../errors.ts";
import { FieldPrinter } from "../output/field-printer.ts";
import { ignoreClosedOutput, shellWord } from "../output/terminal.ts";
import type { MetricsFlags } from "../telemetry/settings.ts";
import { startTelemetry } from "../telemetry/start.ts";
import { createLogger } from "./log.ts";

/** As `allowHosts`, lets webhooks reach this machine and no other private address. */
export const LOOPBACK = ["127.0.0.0/8", "::1"];

interface ServerHooks<S> {
  /** Is called once it listens. By default it prints the addresses. */
  started: (server: S) => void;
  /** Stops it as a signal would. */
  until?: Promise<unknown>;
}

/** Serves until a signal comes, then drains. */
export function runServer(
  agents: Agent[],
  options: ServeOptions & MetricsFlags,
  { started = printAddresses, until }: Partial<ServerHooks<Server>> = {},
): Promise<void> {
  const { metricsPort, metricsHost, ...serving } = options;
  return run(agents[0]?.name, options, (logger) => serve(agents, { ...serving, logger }), { started, until });
}

/** The same for whatever `open` starts. @param name Its name in telemetry. */
export async function run<S extends Pick<Server, "close">>(
  name: string | undefined,
  { metricsPort, metricsHost, logger: given }: Pick<ServeOptions, "logger"> & MetricsFlags,
  open: (logger: Logger) => Promise<S>,
  { started, until }: ServerHooks<S>,
): Promise<void> {
  ignoreClosedOutput();
  const logger = given ?? (await createLogger());
  process.on("unhandledRejection", (err) => logger.error({ err }, "A promise was rejected, and nothing awaited it"));
  await startTelemetry({ service: name, flags: { metricsPort, metricsHost } });
  const server = await open(logger).catch(throwUsageError);

  const stop = reasonToStop(logger);
  started(server);
  const reason = await Promise.race([stop, ...(until ? [until.then(() => undefined)] : [])]);
  if (reason) logger.info({ reason }, "Letting running tasks finish. Another signal stops at once.");
  await server.close({ crashed: reason === "exception" });
  if (reason === "exception") throw new CliError("INTERNAL", "Stopped after an uncaught exception");
}

/** Choosing by the first file would lose every task when the files are named in another order. */
export function sharedStore(folders: string[]): string {
  const [store, ...others] = new Set(folders.map((folder) => defaultStore(folder)));
  if (store !== undefined && others.length === 0) return store;
  throw new CliError("USAGE", "The files are in different packages, so they have no default store in common", {
    hint: "Choose one, such as --store sqlite:tasks.db",
  });
}

function reasonToStop(logger: Logger): Promise<"SIGTERM" | "SIGINT" | "exception"> {
  return new Promise((resolve) => {
    let signalled = false;
    for (const signal of ["SIGTERM", "SIGINT"] as const) {
      process.on(signal, () => {
        if (signalled) process.exit(128 + constants.signals[signal]);
        signalled = true;
        resolve(signal);
      });
    }
    // Unlike a rejection, it may have cut through any code, so the process is not trusted with new work.
    process.on("uncaughtException", (err) => {
      logger.error({ err }, "An exception was not caught");
      resolve("exception");
    });
  });
}

export function printAddresses({ acp, agents, broker, store, url }: Server, words = "hello"): void {
  const out = new FieldPrinter();
  for (const agent of agents) out.field("Agent", `${agent.name} at ${agent.url}`);
  out.field("ACP", acp);
  out.field("Broker", broker === url ? undefined : broker);
  out.field("Store", store);
  out.field("Try", agents[0] && `holdfast send -a ${shellWord(agents[0].url)} "${words}"`);
  out.field("Listening", url);
}
