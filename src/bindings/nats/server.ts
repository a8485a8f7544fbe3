/** The server half of the NATS binding. It hands on each call as the request that it would have been over HTTP. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Msg, Subscription } from "@nats-io/transport-node";
import { A2AError } from "../../protocol/errors.ts";
import type { HttpRequest, HttpResponse } from "../http/server.ts";
import { restError } from "../rest/server.ts";
import { ConnectionError } from "../transport.ts";
import { uploadsFull } from "../uploads.ts";
import { DISCOVERY_SUBJECT, isInbox, subjectOf } from "./broker.ts";
import type { Link } from "./link.ts";
import { headerIn, NOTHING, type Pipe, readFrame } from "./pipe.ts";

/** How long answers that are on their way get to leave, at the close. */
const LAST_WORDS = 2000;
/** How long a server that withdraws waits for the calls whose hails it has answered. */
const AFTER_HAIL = 250;
const HERE = '{"at":0,"credit":0,"end":true}\n';

export interface NatsAgent {
  /** One token of a subject. */
  readonly name: string;
  /** Its answer to a roll call. */
  readonly summary: object;
  /** Whether this process may take its calls. */
  isSeated(): boolean;
  route(request: HttpRequest, path: string): HttpResponse | Promise<HttpResponse>;
}

export interface NatsRules {
  /** Calls at once. */
  readonly calls: number;
  readonly patience: number;
  /** A header that callers have no say in. */
  readonly ignoredHeader: string | undefined;
  /** Reads a request's body, within the server's limits. */
  text(body: Pick<Pipe, "read">, declared: string | undefined, maxBytes: number): Promise<string>;
  expose(error: unknown): A2AError;
}

export interface NatsServer {
  /** Leaves new calls to the other replicas. */
  withdraw(): Promise<void>;
  close(): Promise<void>;
}

export interface SeatedServer extends NatsServer {
  /** Takes calls for those agents that are now seated, and for no others. */
  review(): void;
}

/** Each agent's replicas are one queue group. */
export function natsServer(link: Link, agents: readonly NatsAgent[], rules: NatsRules): SeatedServer {
  /** The calls that hails have announced, and until when they may come. */
  const expected = { calls: 0, until: 0 };

  /** @param door Where this replica alone takes the agent's calls. */
  function accept(agent: NatsAgent, door: string, { subject, reply = "", data }: Msg): void {
    const frame = isInbox(reply) ? readFrame(data) : undefined;
    if (!frame?.head) {
      if (!frame?.end) return;
      expected.calls = Date.now() < expected.until ? expected.calls + 1 : 1;
      expected.until = Date.now() + AFTER_HAIL;
      link.publish(reply, HERE, door);
      return;
    }
    if (subject === door) expected.calls--;
    const pipe = link.open(reply, false);
    pipe.patience = rules.patience;
    pipe.take(frame);
    if (pipe.hasFailed) return;
    const isFull = link.calls > rules.calls;
    // A refusal waits for no credit, or calls past the limit would pile up without one.
    if (isFull) setImmediate(() => pipe.fail(uploadsFull()));
    const respond = isFull ? (): HttpResponse => restError(uploadsFull()) : agent.route;
    answer(pipe, frame.head, respond, rules).catch((error: unknown) => {
      if (!pipe.hasFailed) pipe.fail(rules.expose(error));
    });
  }

  function introduce({ name, summary }: NatsAgent, { reply = "" }: Msg): void {
    const whole = JSON.stringify({ ...summary, name });
    const fits = Buffer.byteLength(whole) <= (link.nats.info?.max_payload ?? 0);
    if (isInbox(reply)) link.publish(reply, fits ? whole : JSON.stringify({ name }));
  }

  const seated = new Map<NatsAgent, { own: Subscription; shared: Subscription[] }>();
  function review(): void {
    for (const agent of link.nats.isClosed() ? [] : agents) {
      const held = seated.get(agent);
      if (held && !agent.isSeated()) {
        for (const each of [held.own, ...held.shared]) each.unsubscribe();
        seated.delete(agent);
      } else if (!held && agent.isSeated()) {
        const door = `${link.newInbox()}.door`;
        const take = (message: Msg): void => accept(agent, door, message);
        const own = link.subscribe(door, undefined, take);
        const calls = link.subscribe(subjectOf(agent.name), agent.name, take);
        // In no queue group, where a frozen replica would hide its agent.
        const rollCalls = link.subscribe(DISCOVERY_SUBJECT, undefined, (message) => introduce(agent, message));
        seated.set(agent, { own, shared: [calls, rollCalls] });
      }
    }
  }
  review();
  const briefly = (work: Promise<unknown>): Promise<unknown> =>
    Promise.race([work.catch(() => {}), link.nats.closed(), sleep(LAST_WORDS, undefined, { ref: false })]);

  return {
    review,
    async withdraw() {
      await briefly(Promise.all([...seated.values()].flatMap(({ shared }) => shared.map((each) => each.drain()))));
      for (const { until } = expected; expected.calls > 0 && Date.now() < until; ) await sleep(5);
    },
    async close() {
      for (const until = Date.now() + LAST_WORDS; link.calls > 0 && Date.now() < until; ) await sleep(5);
      await briefly(link.nats.flush());
      await link.close(new ConnectionError("The server is closing"));
    },
  };
}

async function answer(
  pipe: Pipe,
  head: Record<string, unknown>,
  respond: NatsAgent["route"],
  rules: NatsRules,
): Promise<void> {
  const [, path = "", query] = /^([^?]*)\??(.*)$/s.exec(typeof head.path === "string" ? head.path : "/") ?? [];
  const header = (name: string): string | undefined =>
    name === rules.ignoredHeader ? undefined : headerIn(head, name);
  let left: AbortController | undefined;
  pipe.onFailure = () => left?.abort();
  const request: HttpRequest = {
    method: typeof head.method === "string" ? head.method : "POST",
    query: query ? new URLSearchParams(query) : undefined,
    header,
    get signal() {
      left ??= new AbortController();
      if (pipe.hasFailed) left.abort();
      return left.signal;
    },
    text: (maxBytes) =>
      rules.text(pipe, header("content-length"), maxBytes).catch((error: unknown) => {
        throw pipe.hasFailed ? new A2AError("INVALID_REQUEST", "The request was cut off") : error;
      }),
  };
  const { status, headers, body } = await respond(request, path);
  if (typeof body === "string") return pipe.write(Buffer.from(body), { head: { status, headers }, end: true });
  let opening: Record<string, unknown> | undefined = { status, headers };
  for await (const event of body) {
    await pipe.write(Buffer.from(event), { head: opening });
    opening = undefined;
  }
  await pipe.write(NOTHING, { head: opening, end: true });
}
