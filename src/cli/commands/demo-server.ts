import { demoAgent } from "../serving/demo-agent.ts";
import { announce, LOOPBACK, runServer } from "../serving/run.ts";

export function serveDemo({ port, cors }: { port?: number; cors?: string[] }): Promise<void> {
  const options = { port, cors, store: "memory:", singleUser: true, allowHosts: LOOPBACK, drain: 0 };
  return runServer([demoAgent], options, { started: (server) => announce(server, "help") });
}
