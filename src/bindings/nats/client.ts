/** The client half of the NATS binding. It carries what JSON-RPC and discovery would send over HTTP. */
import { setTimeout as sleep } from "node:timers/promises";
import { A2AError } from "../../protocol/errors.ts";
import { unlessAborted } from "../../protocol/unless-aborted.ts";
import { clientClosed, type HttpCall, type HttpClient, type HttpReply } from "../http/client.ts";
import { type Broker, DISCOVERY_SUBJECT, splitPath, subjectOf } from "./broker.ts";
import { dial, type Way } from "./dial.ts";
import { Link } from "./link.ts";
import { pickedUp } from "./pick-up.ts";
import { headerIn } from "./pipe.ts";

/** Nobody knows how many agents will answer, so a roll call ends when none has for this long. */
const QUIET = 500;
const ROLL_CALL = { rounds: 10, bytes: 16 * 2 ** 20 };

export interface NatsClient extends HttpClient {
  /** What each agent on the broker says of itself, unchecked. */
  discover(signal?: AbortSignal): Promise<string[]>;
  close(): void;
}

/** Connects when it is first used, and again after a break. @param connected Is told the broker's address. */
export function natsClient(broker: Broker, way: Way, connected: (address: string) => void): NatsClient {
  let link: Link | undefined;
  let opening: Promise<Link> | undefined;
  let isClosed = false;

  async function open(): Promise<Link> {
    const dialed = await dial(broker, way);
    if (dialed.socket.remoteAddress) connected(dialed.socket.remoteAddress);
    const fresh = new Link(dialed, broker);
    try {
      await fresh.confirm();
      if (isClosed) throw clientClosed();
    } catch (error) {
      await fresh.close(error);
      throw error;
    }
    link = fresh;
    return fresh;
  }

  async function linked(signal: AbortSignal | undefined): Promise<Link> {
    signal?.throwIfAborted();
    if (isClosed) throw clientClosed();
    if (link && !link.nats.isClosed()) return link;
    opening ??= open().finally(() => {
      opening = undefined;
    });
    return unlessAborted(opening, signal);
  }

  async function send({ method, path, headers, body = "", signal }: HttpCall): Promise<HttpReply> {
    const { name, rest } = splitPath(path);
    if (name === "" || name.startsWith("%2Ewell-known"))
      throw new TypeError(`Name the agent, as in ${broker.url.origin}/NAME. "holdfast agents" lists the names.`);
    const current = await linked(signal);
    const bytes = Buffer.from(body);
    const request = { method, path: rest, headers: { ...headers, "content-length": String(bytes.length) } };
    // What may have an effect is sent once, to a replica that has just answered a hail.
    const isHarmless = method === "GET" && bytes.length === 0;
    const first = await pickedUp(current, subjectOf(name), isHarmless ? request : undefined, signal);
    const pipe = isHarmless ? first : current.open(first.peer, true);
    const abort = (): void => pipe.fail(signal?.reason);
    const forget = (): void => signal?.removeEventListener("abort", abort);
    signal?.addEventListener("abort", abort);
    pipe.onFailure = forget;
    if (signal?.aborted) abort();
    if (!isHarmless) pipe.write(bytes, { head: request, end: true }).catch((error: unknown) => pipe.fail(error));
    const head = await pipe.head();
    function cancel(): void {
      forget();
      pipe.fail(clientClosed());
    }
    if (typeof head.status !== "number" || head.status < 200 || (head.status >= 300 && head.status < 400)) {
      cancel();
      throw new A2AError("INVALID_AGENT_RESPONSE", `The answer on ${subjectOf(name)} has no usable status`);
    }
    async function read(): Promise<Uint8Array | undefined> {
      signal?.throwIfAborted();
      const piece = await pipe.read();
      if (!piece) forget();
      return piece;
    }
    return { status: head.status, header: (key) => headerIn(head, key), read, cancel };
  }

  async function discover(signal?: AbortSignal): Promise<string[]> {
    const current = await linked(signal);
    const answers = new Set<string>();
    let room = ROLL_CALL.bytes;
    const inbox = `${current.newInbox()}.all`;
    const subscription = current.subscribe(inbox, undefined, (message) => {
      const answer = message.string();
      // An agent's replicas all answer, and mostly alike.
      if (answer === "" || answers.has(answer)) return;
      room -= message.data.length;
      if (room >= 0) answers.add(answer);
    });
    try {
      current.rollCallRefusal = undefined;
      current.publish(DISCOVERY_SUBJECT, "", inbox);
      for (let round = 0, heard = -1; round < ROLL_CALL.rounds && heard < answers.size; round++) {
        heard = answers.size;
        await sleep(QUIET, undefined, { signal });
        await current.confirm();
      }
      if (current.rollCallRefusal) throw current.rollCallRefusal;
      return [...answers];
    } finally {
      subscription.unsubscribe();
    }
  }

  return {
    send,
    discover,
    close() {
      isClosed = true;
      void link?.close(clientClosed());
    },
  };
}
