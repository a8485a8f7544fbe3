import { connect as connectNats } from "@nats-io/transport-node";
import { connect } from "holdfast-a2a";
import { onTestFinished } from "vitest";
import { startNats } from "../support/nats.ts";
import { served } from "../support/served.ts";

/** A broker until the current test ends. */
export async function brokerWith(config = "") {
  const broker = await startNats(config);
  onTestFinished(broker.close);
  return {
    ...broker,
    serve: (agents, options = {}) => served(agents, { port: undefined, nats: broker.url, ...options }),
    client: (name, options = {}) => clientOf(`${broker.url}/${name}`, options),
    /** A plain connection, with all that it hears on `subject`. */
    async listen(subject: string, options = {}) {
      const nats = await connectNats({ servers: broker.url, reconnect: false, ...options });
      onTestFinished(() => nats.close());
      const heard = [];
      nats.subscribe(subject, { callback: (_, message) => void heard.push(message) });
      await nats.flush();
      return { nats, heard };
    },
  };
}

export async function clientOf(source, options = {}) {
  const client = await connect(source, { retry: false, breaker: false, ...options });
  onTestFinished(client.close);
  return client;
}

export const frame = (line: object, bytes = "") => `${JSON.stringify(line)}\n${bytes}`;
export const lineOf = (message) => JSON.parse(message.string().split("\n")[0]);
export const bytesOf = (message) => message.data.length - message.data.indexOf(10) - 1;

/** The first frame of a call. */
export function opening(method: string, params: object, { credit = 1_000_000, end = true, headers = {} } = {}) {
  const head = { headers: { "content-type": "application/json", "a2a-version": "1.0", ...headers } };
  return frame({ at: 0, credit, head, end }, JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }));
}
