/** The process that runs one version of the agents under `holdfast dev`. Its arguments are their files. */

import { once } from "node:events";
import { dirname } from "node:path";
import { A2AError, type Server } from "../../index.ts";
import { CliError, messageOf } from "../errors.ts";
import { loadAgents } from "../serving/agent-files.ts";
import { LOOPBACK, printAddresses, runServer, sharedStore } from "../serving/run.ts";
import { expectTelemetry, stopTelemetry } from "../telemetry/start.ts";
import { traceImports } from "./imports.ts";
import type { InspectRequest, ListenRequest, WorkerMessage } from "./messages.ts";

/** A reload should not wait for a long task. A durable one goes on in the next worker. */
const DRAIN = "1s";

function sendToParent(message: WorkerMessage): Promise<unknown> {
  return new Promise((sent) => process.send?.(message, sent));
}

async function inspect(server: Server, { id, taskId }: InspectRequest): Promise<void> {
  try {
    await sendToParent({ kind: "inspected", id, inspection: await server.inspect(taskId) });
  } catch (error) {
    await sendToParent({
      kind: "inspected",
      id,
      code: error instanceof A2AError ? error.code : "INTERNAL",
      message: messageOf(error),
    });
  }
}

const paths = process.argv.slice(2);
const dismissed = once(process, "disconnect");
const leave = (): never => process.exit(0);
process.on("disconnect", leave);
const findJson = traceImports((path) => void sendToParent({ kind: "imported", path }));
try {
  await expectTelemetry({});
  const agents = await loadAgents(paths).finally(findJson);
  const ordered = once(process, "message");
  await sendToParent({ kind: "loaded" });
  const [{ isFirst, port, store, cors, allowHost = [], metricsPort, metricsHost }] = (await ordered) as [ListenRequest];
  process.off("disconnect", leave);
  await runServer(
    agents,
    {
      port,
      cors,
      metricsPort,
      metricsHost,
      store: store ?? sharedStore(paths.map(dirname)),
      singleUser: true,
      allowHosts: [...LOOPBACK, ...allowHost],
      drain: DRAIN,
    },
    {
      until: dismissed,
      started(server) {
        if (isFirst) printAddresses(server);
        process.on("message", (request: InspectRequest) => void inspect(server, request));
        void sendToParent({ kind: "listening", port: Number(new URL(server.url).port || 80), agents: server.agents });
      },
    },
  );
} catch (error) {
  await sendToParent({
    kind: "failed",
    message: messageOf(error),
    hint: error instanceof CliError ? error.hint : undefined,
  });
}
await stopTelemetry();
leave();
