import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/** Takes webhooks on loopback until the current test ends, and keeps the states that they announce. */
export async function receiver(answer = (response) => response.end()) {
  const states: string[] = [];
  const paths: string[] = [];
  const server = createServer(async (request, response) => {
    paths.push(request.url);
    const { task, statusUpdate } = await json(request);
    if (task ?? statusUpdate) states.push((task ?? statusUpdate).status.state);
    answer(response);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address();
  return { states, paths, port, url: `http://127.0.0.1:${port}/hook` };
}
