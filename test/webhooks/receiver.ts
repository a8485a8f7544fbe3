import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { textOf } from "holdfast-a2a";
import { onTestFinished } from "vitest";
import { echo } from "../support/served.ts";

export const LOOPBACK = { allowHosts: ["127.0.0.1"] };
export const WHOLE_TASK = ["task", "WORKING", "hi", "COMPLETED"];
export const asking = { ...echo, run: (task) => (task.history.length === 1 ? task.needInput("?") : task.text) };

export function gist({ task, statusUpdate, artifactUpdate }) {
  return task ? "task" : (statusUpdate?.status.state.replace("TASK_STATE_", "") ?? textOf(artifactUpdate.artifact));
}

/** A webhook's receiver on loopback. `answer` gives the status for each call, counted from 1. */
export async function receiver(answer: (count: number) => number | Promise<number> = () => 200, headers = {}) {
  const calls = [];
  const accepted: string[] = [];
  let connections = 0;
  const server = createServer(async (request, response) => {
    const event = await json(request).catch(() => undefined);
    if (!event) return;
    const status = await answer(calls.push({ event, headers: request.headers, path: request.url }));
    if (status === 200) accepted.push(gist(event));
    response.writeHead(status, headers).end();
  }).on("connection", () => connections++);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address();
  return { port, url: `http://127.0.0.1:${port}/hook?k=1`, calls, accepted, connections: () => connections };
}
