import { LRUCache } from "lru-cache";
import { sha256 } from "#es256";
import { readText } from "../../bindings/http/client.ts";
import { fetchClient } from "../../bindings/http/fetch-client.ts";
import { httpUrl, secureUrl } from "../../bindings/network/urls.ts";
import { fieldsOf } from "../../bindings/v03/mapping.ts";
import { JSON_OBJECTS } from "../../bindings/v03/objects.ts";
import { decodeReply } from "../../protocol/decode.ts";
import { A2AError } from "../../protocol/errors.ts";
import { parseJson } from "../../protocol/json-numbers.ts";
import { WIRE_LIMITS } from "../../protocol/limits.ts";
import { checkOptions, type KnownOptions } from "../../protocol/options.ts";
import { StreamResponse } from "../../protocol/schema.ts";
import { Refusal, tokenChecker } from "./webhook-check.ts";
import { TOKEN_HEADER, WEBHOOK_KEYS_PATH } from "./webhook-token.ts";

/** Whose calls a `webhookReceiver` takes, and what it does with them. */
export interface ReceiverOptions {
  /** The address of the agent that calls. Its keys are read from there, so it is https or on loopback. */
  agent: string;
  /** Origins, such as `http://agent:4100`, whose keys may be read unencrypted, on a network that you trust. */
  allowHosts?: readonly string[];
  /** This webhook's URL, as it was given to the agent. */
  url: string;
  /** Whether this is a task of yours. Any caller of the agent can point a webhook of its own task at your URL. */
  expects(taskId: string): boolean | Promise<boolean>;
  /** Handles an event. If it throws, the agent sends the event again. */
  onEvent(event: StreamResponse, delivery: { readonly id: string; readonly taskId: string }): unknown;
  /** Told why a call was refused, and what `onEvent` threw. */
  onError?(error: unknown): void;
  /** The ids of handled events. By default the last 100,000, in memory. Replicas of a receiver share one. */
  handled?: { has(id: string): boolean | Promise<boolean>; add(id: string): unknown };
  /** The largest body, in bytes. 64 MiB by default. */
  maxBytes?: number;
  /** Fetches the agent's keys. */
  fetch?: typeof globalThis.fetch;
}

/** What is used of `node:http`'s request and response. */
interface NodeRequest extends AsyncIterable<Uint8Array> {
  readonly headers: Readonly<Record<string, string | string[] | undefined>>;
}
interface NodeResponse {
  writeHead(status: number, headers: Record<string, string>): { end(body: string): unknown };
}

/** One receiver, as a handler for either kind of server. Neither rejects. */
export interface WebhookReceiver {
  readonly fetch: (request: Request) => Promise<Response>;
  readonly node: (request: NodeRequest, response: NodeResponse) => Promise<void>;
}

type Read = () => Promise<Uint8Array | undefined>;

const OPTIONS: KnownOptions<ReceiverOptions> = {
  agent: true,
  allowHosts: "list",
  url: true,
  expects: "function",
  onEvent: "function",
  onError: "function",
  handled: true,
  maxBytes: true,
  fetch: "function",
};
const MAX_HANDLED_IDS = 100_000;
const HEADERS = { "content-type": "text/plain; charset=utf-8", "x-content-type-options": "nosniff" };

/** Receives an agent's webhooks: checks the signature, the body, the audience and the task, and drops repeats. */
export function webhookReceiver(options: ReceiverOptions): WebhookReceiver {
  checkOptions("webhookReceiver", options, OPTIONS);
  const { agent, url, expects, onEvent, handled = recentIds(), maxBytes = 2 * WIRE_LIMITS.messageBytes } = options;
  if (![agent, url].every((each) => /^https?:\/\//i.test(each) && URL.canParse(each)))
    throw new TypeError("webhookReceiver needs agent and url, each an http or https URL");
  if (typeof expects !== "function" || typeof onEvent !== "function")
    throw new TypeError("webhookReceiver needs the functions expects and onEvent");
  const keyUrl = new URL(agent);
  if (!options.allowHosts?.some((origin) => httpUrl(origin)?.origin === keyUrl.origin))
    secureUrl(agent, "webhookReceiver's agent", `. If you trust the network, allow "${keyUrl.origin}" (allowHosts).`);
  keyUrl.pathname = keyUrl.pathname.replace(/(\/\.well-known\/[^/]+|\/)$/, "") + WEBHOOK_KEYS_PATH;
  const check = tokenChecker(fetchClient(options.fetch ?? fetch), keyUrl, new URL(url).href);
  const inFlight = new Map<string, Promise<string>>();

  /** An id is recorded only after its event was handled, so a failure loses nothing. */
  async function handleOnce(event: StreamResponse, id: string, taskId: string): Promise<string> {
    if (await handled.has(id)) return "Already handled";
    await onEvent(event, { id, taskId });
    await handled.add(id);
    return "Handled";
  }

  async function accept(token: unknown, read: Read): Promise<string> {
    if (typeof token !== "string") throw new Refusal(401, `The call has no ${TOKEN_HEADER} header`);
    const { jti, taskId, bodySha256 } = await check(token);
    if (!(await expects(taskId))) throw new Refusal(403, "This task is not expected here");
    const body = await readText({ read, cancel() {} }, maxBytes).catch((error: unknown) => {
      throw error instanceof A2AError ? new Refusal(413, `The body is larger than ${maxBytes} bytes`) : error;
    });
    if ((await sha256(body)) !== bodySha256)
      throw new Refusal(
        401,
        body ? "The body is not the signed one" : "The body is empty. Did a parser read it first?",
      );
    // A repeat that overtakes the first handling shares its outcome.
    const outcome =
      inFlight.get(jti) ?? handleOnce(eventIn(parseJson(body)), jti, taskId).finally(() => inFlight.delete(jti));
    inFlight.set(jti, outcome);
    return outcome;
  }

  async function answer(token: unknown, read: Read): Promise<{ status: number; text: string }> {
    try {
      return { status: 200, text: await accept(token, read) };
    } catch (error) {
      options.onError?.(error);
      if (error instanceof Refusal) return { status: error.status, text: error.message };
      return { status: 500, text: "The event could not be handled" };
    }
  }

  return {
    async fetch(request) {
      const reader = request.bodyUsed ? undefined : request.body?.getReader();
      const read: Read = async () => (await reader?.read())?.value;
      const { status, text } = await answer(request.headers.get(TOKEN_HEADER), read);
      return new Response(text, { status, headers: HEADERS });
    },
    async node(request, response) {
      const chunks = request[Symbol.asyncIterator]();
      const { status, text } = await answer(request.headers[TOKEN_HEADER], async () => (await chunks.next()).value);
      // After a refusal, the rest of the body is not worth reading.
      response.writeHead(status, status === 200 ? HEADERS : { ...HEADERS, connection: "close" }).end(text);
    },
  };
}

function recentIds(): NonNullable<ReceiverOptions["handled"]> {
  const ids = new LRUCache<string, true>({ max: MAX_HANDLED_IDS });
  return { has: (id) => ids.has(id), add: (id) => ids.set(id, true) };
}

/** A webhook that was registered in A2A 0.3 is posted a bare Task. */
function eventIn(json: unknown): StreamResponse {
  return decodeReply(StreamResponse, fieldsOf(json).kind ? JSON_OBJECTS.event.up(json) : json);
}
