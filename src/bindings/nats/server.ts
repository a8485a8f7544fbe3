/** The server half of the NATS binding. It hands on each call as the request that it would have been over HTTP. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Msg, Subscription } from "@nats-io/transport-node";
import { A2AError } from "../../protocol/errors.ts";
import type { HttpRequest, HttpResponse } from "../http/server.ts";
import { restError } from "../rest/server.ts";
import { ConnectionError } from "../transport.ts";
import { uploadsFull } from "../uploads.ts";
import { DISCOVERY_SUBJECT, isInbox, subjectOf } from "./broker.ts";
import { type CallStream, headerIn, NO_BYTES, readFrame } from "./call-stream.ts";
import type { BrokerConnection } from "./connection.ts";

/** How long answers that are on their way get to leave, at the close. */
const CLOSE_TIMEOUT = 2000;
/** How long a server that withdraws waits for the calls whose probes it has answered. */
const WAIT_AFTER_PROBE = 250;
const PROBE_ANSWER = '{"at":0,"credit":0,"end":true}\n';

export interface NatsAgent {
  /** One token of a subject. */
  readonly name: string;
  /** Its answer to discovery. */
  readonly summary: object;
  /** Whether this process may take its calls. */
  holdsName(): boolean;
  route(request: HttpRequest, path: string): HttpResponse | Promise<HttpResponse>;
}

export interface NatsServerOptions {
  /** Calls at once. */
  readonly calls: number;
  readonly patience: number;
  /** A header that callers have no say in. */
  readonly ignoredHeader: string | undefined;
  /** Reads a request's body, within the server's limits. */
  text(body: Pick<CallStream, "read">, declared: string | undefined, maxBytes: number): Promise<string>;
  expose(error: unknown): A2AError;
}

export interface NatsServer {
  /** Leaves new calls to the other replicas. */
  withdraw(): Promise<void>;
  close(): Promise<void>;
}

export interface AgentSubscriptions extends NatsServer {
  /** Takes calls for those agents whose names this process now holds, and for no others. */
  refresh(): void;
}

/** Each agent's replicas are one queue group. */
export function natsServer(
  connection: BrokerConnection,
  agents: readonly NatsAgent[],
  options: NatsServerOptions,
): AgentSubscriptions {
  /** The calls that probes have announced, and until when they may come. */
  const expected = { calls: 0, until: 0 };

  function answerProbe(reply: string, directSubject: string): void {
    expected.calls = Date.now() < expected.until ? expected.calls + 1 : 1;
    expected.until = Date.now() + WAIT_AFTER_PROBE;
    connection.publish(reply, PROBE_ANSWER, directSubject);
  }

  /** @param directSubject Where this replica alone takes the agent's calls. */
  function accept(agent: NatsAgent, directSubject: string, { subject, reply = "", data }: Msg): void {
    const frame = isInbox(reply) ? readFrame(data) : undefined;
    if (!frame?.head) {
      if (frame?.end) answerProbe(reply, directSubject);
      return;
    }
    if (subject === directSubject) expected.calls--;
    const call = connection.open(reply, false);
    call.patience = options.patience;
    call.receive(frame);
    if (call.hasFailed) return;
    const isFull = connection.openCalls > options.calls;
    // A refusal waits for no credit, or calls past the limit would pile up without one.
    if (isFull) setImmediate(() => call.fail(uploadsFull()));
    const respond = isFull ? (): HttpResponse => restError(uploadsFull()) : agent.route;
    answer(call, frame.head, respond, options).catch((error: unknown) => {
      if (!call.hasFailed) call.fail(options.expose(error));
    });
  }

  function answerDiscovery({ name, summary }: NatsAgent, { reply = "" }: Msg): void {
    const whole = JSON.stringify({ ...summary, name });
    const fits = Buffer.byteLength(whole) <= (connection.nats.info?.max_payload ?? 0);
    if (isInbox(reply)) connection.publish(reply, fits ? whole : JSON.stringify({ name }));
  }

  const subscriptions = new Map<NatsAgent, { own: Subscription; shared: Subscription[] }>();
  function refresh(): void {
    for (const agent of connection.nats.isClosed() ? [] : agents) {
      const held = subscriptions.get(agent);
      if (held && !agent.holdsName()) {
        for (const each of [held.own, ...held.shared]) each.unsubscribe();
        subscriptions.delete(agent);
      } else if (!held && agent.holdsName()) {
        const directSubject = `${connection.newInbox()}.direct`;
        const take = (message: Msg): void => accept(agent, directSubject, message);
        const own = connection.subscribe(directSubject, undefined, take);
        const calls = connection.subscribe(subjectOf(agent.name), agent.name, take);
        // In no queue group, where a frozen replica would hide its agent.
        const discovery = connection.subscribe(DISCOVERY_SUBJECT, undefined, (message) =>
          answerDiscovery(agent, message),
        );
        subscriptions.set(agent, { own, shared: [calls, discovery] });
      }
    }
  }
  refresh();
  const withCloseTimeout = (work: Promise<unknown>): Promise<unknown> =>
    Promise.race([work.catch(() => {}), connection.nats.closed(), sleep(CLOSE_TIMEOUT, undefined, { ref: false })]);

  return {
    refresh,
    async withdraw() {
      const shared = [...subscriptions.values()].flatMap((each) => each.shared);
      await withCloseTimeout(Promise.all(shared.map((subscription) => subscription.drain())));
      await waitUntil(() => expected.calls <= 0, expected.until);
    },
    async close() {
      await waitUntil(() => connection.openCalls === 0, Date.now() + CLOSE_TIMEOUT);
      await withCloseTimeout(connection.nats.flush());
      await connection.close(new ConnectionError("The server is closing"));
    },
  };
}

async function waitUntil(isDone: () => boolean, deadline: number): Promise<void> {
  while (!isDone() && Date.now() < deadline) await sleep(5);
}

async function answer(
  call: CallStream,
  head: Record<string, unknown>,
  respond: NatsAgent["route"],
  options: NatsServerOptions,
): Promise<void> {
  const [, path = "", query] = /^([^?]*)\??(.*)$/s.exec(typeof head.path === "string" ? head.path : "/") ?? [];
  const header = (name: string): string | undefined =>
    name === options.ignoredHeader ? undefined : headerIn(head, name);
  let left: AbortController | undefined;
  call.onFailure = () => left?.abort();
  const request: HttpRequest = {
    method: typeof head.method === "string" ? head.method : "POST",
    query: query ? new URLSearchParams(query) : undefined,
    header,
    get signal() {
      left ??= new AbortController();
      if (call.hasFailed) left.abort();
      return left.signal;
    },
    text: (maxBytes) =>
      options.text(call, header("content-length"), maxBytes).catch((error: unknown) => {
        throw call.hasFailed ? new A2AError("INVALID_REQUEST", "The request was cut off") : error;
      }),
  };
  const { status, headers, body } = await respond(request, path);
  if (typeof body === "string") return call.write(Buffer.from(body), { head: { status, headers }, end: true });
  let opening: Record<string, unknown> | undefined = { status, headers };
  for await (const event of body) {
    await call.write(Buffer.from(event), { head: opening });
    opening = undefined;
  }
  await call.write(NO_BYTES, { head: opening, end: true });
}
