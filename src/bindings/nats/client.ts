/** The client half of the NATS binding. It carries what JSON-RPC and discovery would send over HTTP. */
import { setTimeout as sleep } from "node:timers/promises";
import { A2AError } from "../../protocol/errors.ts";
import { unlessAborted } from "../../protocol/unless-aborted.ts";
import { clientClosed, type HttpCall, type HttpClient, type HttpReply } from "../http/client.ts";
import { ConnectionError } from "../transport.ts";
import { type Broker, DISCOVERY_SUBJECT, splitPath, subjectOf } from "./broker.ts";
import { type CallStream, type FrameHead, headerIn, NO_BYTES } from "./call-stream.ts";
import { connectNats } from "./connect.ts";
import { BrokerConnection } from "./connection.ts";

/** An open connection keeps the process alive, so it is closed after this many milliseconds without a call. */
const IDLE_TIMEOUT = 1000;
/** Nobody knows how many agents will answer, so discovery ends after a round in which none has. */
const DISCOVERY = { roundLength: 500, rounds: 10, bytes: 16 * 2 ** 20 };

export interface NatsClient extends HttpClient {
  /** What each agent on the broker says of itself, unchecked. */
  discover(signal?: AbortSignal): Promise<string[]>;
  close(): void;
}

/**
 * Connects when it is used and has no connection.
 * @param beforeConnect Throws to refuse the broker.
 */
export function natsClient(broker: Broker, beforeConnect: () => void): NatsClient {
  let current: BrokerConnection | undefined;
  let opening: Promise<BrokerConnection> | undefined;
  let idleTimer: NodeJS.Timeout | undefined;
  let discoveries = 0;
  let isClosed = false;

  function restartIdleTimer(): void {
    clearTimeout(idleTimer);
    idleTimer = setTimeout(closeIfIdle, IDLE_TIMEOUT).unref();
  }

  function closeIfIdle(): void {
    if (!current || current.openCalls > 0 || discoveries > 0) return;
    void current.close(clientClosed());
    current = undefined;
  }

  async function open(): Promise<BrokerConnection> {
    beforeConnect();
    const connection = new BrokerConnection(await connectNats(broker), broker);
    try {
      await connection.confirm();
      if (isClosed) throw clientClosed();
    } catch (error) {
      await connection.close(error);
      throw error;
    }
    current = connection;
    connection.onIdle = restartIdleTimer;
    restartIdleTimer();
    return connection;
  }

  async function connected(signal: AbortSignal | undefined): Promise<BrokerConnection> {
    signal?.throwIfAborted();
    if (isClosed) throw clientClosed();
    if (current && !current.nats.isClosed()) return current;
    opening ??= open().finally(() => {
      opening = undefined;
    });
    return unlessAborted(opening, signal);
  }

  async function send({ method, path, headers, body = "", signal }: HttpCall): Promise<HttpReply> {
    const { name, rest } = splitPath(path);
    if (name === "" || name.startsWith("%2Ewell-known"))
      throw new TypeError(`Name the agent, as in ${broker.url.origin}/NAME. "holdfast agents" lists the names.`);
    const subject = subjectOf(name);
    const bytes = Buffer.from(body);
    const head = { method, path: rest, headers: { ...headers, "content-length": String(bytes.length) } };
    const connection = await connected(signal);
    const isSafeToRepeat = method === "GET" && bytes.length === 0;
    if (isSafeToRepeat) return replyOf(await repeatUntilAnswered(connection, subject, head, signal), subject, signal);

    // What may have an effect is sent once, to a replica that has just answered a probe.
    const probe = await repeatUntilAnswered(connection, subject, undefined, signal);
    signal?.throwIfAborted();
    const call = connection.open(probe.peer, true);
    call.write(bytes, { head, end: true }).catch((error: unknown) => call.fail(error));
    return replyOf(call, subject, signal);
  }

  async function discover(signal?: AbortSignal): Promise<string[]> {
    discoveries++;
    try {
      return await collectSummaries(await connected(signal), signal);
    } finally {
      discoveries--;
      restartIdleTimer();
    }
  }

  return {
    send,
    discover,
    close() {
      isClosed = true;
      void current?.close(clientClosed());
    },
  };
}

/**
 * Sends a frame that is safe to repeat until some replica answers, and gives that call. One try is not enough, since the
 * broker gives a frozen replica its share of messages for minutes.
 * @param head Without one the frame is a probe, and the call's `peer` is then where that replica takes calls.
 */
async function repeatUntilAnswered(
  connection: BrokerConnection,
  subject: string,
  head: FrameHead | undefined,
  signal: AbortSignal | undefined,
): Promise<CallStream> {
  const tries: CallStream[] = [];
  let timer: NodeJS.Timeout | undefined;
  let answered: CallStream | undefined;

  function tryOnce(resolve: (call: CallStream) => void, reject: (error: unknown) => void): void {
    const call = connection.open(subject, true);
    tries.push(call);
    // The broker chooses a replica at random, so the first tries follow each other quickly.
    const pause = tries.length <= 12 ? 250 : 1000;
    timer = setTimeout(tryOnce, pause, resolve, reject);
    call
      .write(NO_BYTES, { head, end: true })
      .then(() => call.head())
      .then(() => resolve(call), reject);
  }

  const abort = (): void => tries[0]?.fail(signal?.reason);
  signal?.throwIfAborted();
  signal?.addEventListener("abort", abort);
  try {
    answered = await new Promise(tryOnce);
    return answered;
  } catch (cause) {
    if (!(cause instanceof ConnectionError) || cause.unsent) throw cause;
    throw new ConnectionError(cause.message, { cause, unsent: true });
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", abort);
    for (const call of tries) if (call !== answered) call.fail(undefined);
  }
}

/** Waits for the head of a call's answer. An abort fails the call, until its body has been read. */
async function replyOf(call: CallStream, subject: string, signal: AbortSignal | undefined): Promise<HttpReply> {
  const abort = (): void => call.fail(signal?.reason);
  const stopListening = (): void => signal?.removeEventListener("abort", abort);
  function cancel(): void {
    stopListening();
    call.fail(clientClosed());
  }
  async function read(): Promise<Uint8Array | undefined> {
    signal?.throwIfAborted();
    const piece = await call.read();
    if (!piece) stopListening();
    return piece;
  }

  if (!call.hasFailed) signal?.addEventListener("abort", abort);
  call.onFailure = stopListening;
  if (signal?.aborted) abort();
  const head = await call.head();
  const { status } = head;
  if (typeof status !== "number" || status < 200 || (status >= 300 && status < 400)) {
    cancel();
    throw new A2AError("INVALID_AGENT_RESPONSE", `The answer on ${subject} has no usable status`);
  }
  return { status, header: (name) => headerIn(head, name), read, cancel };
}

async function collectSummaries(connection: BrokerConnection, signal: AbortSignal | undefined): Promise<string[]> {
  const summaries = new Set<string>();
  let bytesLeft = DISCOVERY.bytes;
  const inbox = `${connection.newInbox()}.all`;
  const subscription = connection.subscribe(inbox, undefined, (message) => {
    const summary = message.string();
    // An agent's replicas all answer, and mostly alike.
    if (summary === "" || summaries.has(summary)) return;
    bytesLeft -= message.data.length;
    if (bytesLeft >= 0) summaries.add(summary);
  });
  try {
    connection.discoveryRefusal = undefined;
    connection.publish(DISCOVERY_SUBJECT, "", inbox);
    for (let round = 0; round < DISCOVERY.rounds; round++) {
      const countBefore = summaries.size;
      await sleep(DISCOVERY.roundLength, undefined, { signal });
      await connection.confirm();
      if (summaries.size === countBefore) break;
    }
    if (connection.discoveryRefusal) throw connection.discoveryRefusal;
    return [...summaries];
  } finally {
    subscription.unsubscribe();
  }
}
