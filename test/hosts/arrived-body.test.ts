import { IncomingMessage, ServerResponse } from "node:http";
import { Socket } from "node:net";
import { expect, test } from "vitest";
import { NodeExchange } from "../../dist/server/node/exchange.js";

test.each([[["one ", "two ", "three"]], [[]]])("a body that has arrived as %j is read whole", async (chunks) => {
  const request = new IncomingMessage(new Socket());
  request.url = "/";
  for (const chunk of [...chunks, null]) request.push(chunk);
  request.complete = true;
  // A flowing stream hands out one chunk at a time in every version of Node.
  request.resume();
  expect(await new NodeExchange(request, new ServerResponse(request)).text(100)).toBe(chunks.join(""));
});
