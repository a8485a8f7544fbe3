/** A receiver for the push notifications of any agent. A caller proves itself by a token, or by knowing the path. */
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import { json } from "node:stream/consumers";
import { eventFromV03 } from "../../bindings/v03/index.ts";
import type { StreamResponse } from "../../client/node.ts";
import { decodeEvent, isObject, WIRE_LIMITS } from "../../protocol/index.ts";
import { isSameSecret } from "../../toolkit/index.ts";
import { CliError, messageOf } from "../errors.ts";
import { listen } from "../listen.ts";
import { printJson } from "../output/json.ts";
import { TaskPrinter } from "../output/task-printer.ts";
import { note, oneLine } from "../output/terminal.ts";
import { hide } from "../secrets.ts";

interface WebhookFlags {
  host: string;
  port: number;
  token?: string;
  output: "text" | "json";
  verbose?: boolean;
}

const MAX_BYTES = 2 * WIRE_LIMITS.messageBytes;

async function* bounded(request: IncomingMessage): AsyncGenerator<Buffer> {
  let size = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    size += chunk.length;
    if (size > MAX_BYTES) throw new RangeError(`The body is larger than ${MAX_BYTES} bytes`);
    yield chunk;
  }
}

async function eventIn(request: IncomingMessage): Promise<StreamResponse> {
  const body = await json(bounded(request));
  const event = isObject(body) && body.kind ? eventFromV03(body) : decodeEvent(body);
  if (Object.keys(event).length === 0) throw new Error("The body is no event of A2A");
  return event;
}

export async function receive({ host, port, token, output, verbose }: WebhookFlags): Promise<void> {
  if (token?.trim() === "") throw new CliError("USAGE", "--token is empty");
  hide(token);
  const path = token ? "/" : `/${randomBytes(16).toString("hex")}`;
  const isKnown = ({ url, headers }: IncomingMessage): boolean =>
    token
      ? isSameSecret(headers["x-a2a-notification-token"], token) ||
        isSameSecret(headers.authorization, `Bearer ${token}`)
      : isSameSecret(url, path);
  const view = new TaskPrinter({ verbose });

  const server = createServer(async (request, response) => {
    function refuse(status: number, why: string): void {
      note(`Warning: A call was refused: ${oneLine(why)}`);
      response.writeHead(status, { connection: "close" }).end();
    }
    if (!isKnown(request)) return refuse(401, token ? "It lacks the token" : "It is for another path");
    try {
      const event = await eventIn(request);
      if (output === "json") printJson(event, { compact: true });
      else view.show(event);
      response.writeHead(200).end();
    } catch (error) {
      refuse(error instanceof RangeError ? 413 : 400, messageOf(error));
    }
  });
  const stopped = Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
  note(`Listening: ${await listen(server, host, port)}${path}`);
  await stopped;
  view.out.end();
}
