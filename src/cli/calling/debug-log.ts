/** `--debug`: what goes to the agent and comes back, on standard error. */
import type { RecordedMessage, RecordedRequest, ResponseListener } from "../../client/node.ts";
import { messageOf } from "../errors.ts";
import { note, oneLine } from "../output/terminal.ts";

export function debug(text: string): void {
  note(`Debug: ${Math.round(performance.now())} ms: ${oneLine(text)}`);
}

function logHeaders(arrow: string, headers: RecordedRequest["headers"]): void {
  for (const [name, value] of Object.entries(headers)) debug(`${arrow} ${name}: ${value}`);
}

function logBody(arrow: string, { body, truncated }: Partial<RecordedMessage>): void {
  if (body) debug(`${arrow} ${body.trimEnd()}${truncated ? "…" : ""}`);
}

/** The `onRequest` of a command's client. */
export function logRequest(request: RecordedRequest, hide: (text: string) => string): ResponseListener {
  debug(`> ${request.method} ${request.url}`);
  logHeaders(">", request.headers);
  logBody(">", request);
  return {
    onResponse({ status, headers }) {
      debug(`< ${status}`);
      logHeaders("<", headers);
    },
    onMessage: (message) => logBody("<", message),
    onEnd(error) {
      if (error !== undefined) debug(`< ${hide(messageOf(error))}`);
    },
  };
}
