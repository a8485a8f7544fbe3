/** The connection to an MCP server, which is made again when it is lost. */
import {
  Client,
  type ElicitRequestFormParams,
  type ElicitResult,
  type FetchLike,
  isJSONRPCRequest,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Agent, fetch } from "undici";
import { WIRE_LIMITS } from "../../protocol/index.ts";
import { unlessAborted } from "../../toolkit/index.ts";
import { IMPLEMENTATION } from "./identity.ts";

/** A server that is started as a child process, without a shell. */
export interface McpCommand {
  command: string;
  args?: string[];
  /** Added to the few variables that it inherits, such as `PATH` and `HOME`. */
  env?: Record<string, string | undefined>;
  cwd?: string;
}

/** A server over Streamable HTTP. */
export interface McpAddress {
  url: string | URL;
  headers?: Record<string, string>;
}

/** A command, a URL, or a connected client, which stays its owner's to reconnect and to close. */
export type McpSource = McpCommand | McpAddress | string | URL | Client;

export type ElicitationHandler = (form: ElicitRequestFormParams) => Promise<ElicitResult>;

/** How long a call that was given up may still be at work on the server. */
const ABANDONED_CALL_GRACE = 60_000;

/** The code of the error that stands in for a response whose stream was cut. */
const STREAM_CUT_CODE = -32_099;

/** How long a server has to take note that its session is over. */
const TERMINATE_TIMEOUT = 1000;

/** Node's own `fetch` gives up on a tool that is silent for five minutes, and reads a reply of any size. */
const dispatcher = new Agent({ headersTimeout: 0, bodyTimeout: 0, maxResponseSize: WIRE_LIMITS.messageBytes });
// The two copies of undici differ only in their types' names.
const fetchWithoutTimeout = ((url: string | URL, init: object) =>
  fetch(url, { ...init, dispatcher })) as unknown as FetchLike;

/** The official client would wait for its timeout when a request's stream ends without the response. */
class HttpTransport extends StreamableHTTPClientTransport {
  override send(...[message, options]: Parameters<StreamableHTTPClientTransport["send"]>): Promise<void> {
    if (!isJSONRPCRequest(message)) return super.send(message, options);
    // The client drops a second response to one request.
    const onRequestStreamEnd = (): void =>
      this.onmessage?.({
        jsonrpc: "2.0",
        id: message.id,
        error: { code: STREAM_CUT_CODE, message: "The connection was cut" },
      });
    return super.send(message, { onRequestStreamEnd, ...options });
  }
}

/** Whether the server went away while it had the request. */
export function isCutOff(error: unknown): boolean {
  if (error instanceof ProtocolError) return error.code === STREAM_CUT_CODE;
  return error instanceof SdkError && error.code === SdkErrorCode.ConnectionClosed;
}

/** The spec says 404. Many servers say 400, and name the session. */
function isSessionLost(error: unknown): boolean {
  return (
    error instanceof SdkHttpError && (error.status === 404 || (error.status === 400 && /session/i.test(error.message)))
  );
}

function transportTo(source: McpCommand | McpAddress): Transport {
  if ("command" in source) {
    const { command, args, cwd } = source;
    const env = Object.entries(source.env ?? {}).flatMap(([name, value]) =>
      value === undefined ? [] : [[name, value]],
    );
    const maxBufferSize = WIRE_LIMITS.messageBytes;
    return new StdioClientTransport({ command, args, cwd, env: Object.fromEntries(env), maxBufferSize });
  }
  const url = URL.parse(String(source.url));
  if (!url || !/^https?:$/.test(url.protocol))
    throw new TypeError("An MCP server's address is an http or https URL. To start a program, give { command, args }.");
  // A redirect would take the headers to another host.
  return new HttpTransport(url, {
    fetch: fetchWithoutTimeout,
    requestInit: { headers: source.headers, redirect: "error" },
  });
}

export class McpConnection {
  readonly #source: McpCommand | McpAddress | Client;
  /** The calls that the server may be working on. One that was given up has nobody to ask. */
  readonly #calls = new Set<{ ask?: ElicitationHandler }>();
  #client: Promise<Client> | undefined;
  #closed = false;

  constructor(source: McpSource) {
    this.#source = typeof source === "string" || source instanceof URL ? { url: source } : source;
  }

  /** Whether the client is the user's, with its own way to answer questions. */
  get isBorrowed(): boolean {
    return "callTool" in this.#source;
  }

  async client(): Promise<Client> {
    if (this.#closed) throw new Error("These MCP skills have been closed");
    const source = this.#source;
    if ("callTool" in source) return source;
    if (this.#client) return this.#client;
    const forget = (): void => {
      if (this.#client === opening) this.#client = undefined;
    };
    const opening = this.#open(transportTo(source), forget);
    opening.catch(forget);
    this.#client = opening;
    return opening;
  }

  /** Runs one request. It is repeated only if the server had forgotten the session, and so never began it. */
  async call<T>(request: (client: Client) => Promise<T>, ask: ElicitationHandler, signal: AbortSignal): Promise<T> {
    const call: { ask?: ElicitationHandler } = { ask };
    this.#calls.add(call);
    try {
      const client = await this.client();
      const hasSession = !this.isBorrowed && client.transport?.sessionId !== undefined;
      return await request(client).catch(async (error: unknown) => {
        if (!hasSession || !isSessionLost(error)) throw error;
        await client.close();
        return request(await this.client());
      });
    } finally {
      call.ask = undefined;
      if (signal.aborted) setTimeout(() => this.#calls.delete(call), ABANDONED_CALL_GRACE).unref();
      else this.#calls.delete(call);
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    const client = await this.#client?.catch(() => undefined);
    if (client?.transport instanceof HttpTransport) {
      await unlessAborted(client.transport.terminateSession(), AbortSignal.timeout(TERMINATE_TIMEOUT)).catch(() => {});
    }
    await client?.close();
  }

  async #open(transport: Transport, onClose: () => void): Promise<Client> {
    // Some older programs ignore the probe for the new revision. A server over HTTP always answers.
    const probe = transport instanceof StdioClientTransport ? { timeoutMs: 10_000 } : undefined;
    const client = new Client(IMPLEMENTATION, {
      capabilities: { elicitation: { form: {} } },
      versionNegotiation: { mode: "auto", probe },
    });
    // Before 2026-07-28 a question does not name its call. A guess could show one caller's data to another.
    client.setRequestHandler("elicitation/create", ({ params }) => {
      const [only, another] = this.#calls;
      return only?.ask && !another && params.mode !== "url" ? only.ask(params) : { action: "cancel" };
    });
    try {
      await client.connect(transport);
    } catch (error) {
      await transport.close();
      throw error;
    }
    client.onclose = onClose;
    return client;
  }
}
