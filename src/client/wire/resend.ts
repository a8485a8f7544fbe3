/** Sending a recorded request again, as edited, whether or not it is valid. */
import type { HttpCall } from "../../bindings/http/client.ts";
import { NATS_BINDING, withBroker } from "../../bindings/nats/broker.ts";
import { brokerUrl } from "../../bindings/network/urls.ts";
import type { OutboundCall } from "../../bindings/transport.ts";
import { A2AError } from "../../protocol/errors.ts";
import { parseJson } from "../../protocol/json-numbers.ts";
import { isStreaming } from "../../protocol/operations.ts";
import { withHeaders } from "../calls/headers.ts";
import { connectOn } from "../connect.ts";
import type { ConnectOptions } from "../connect-options.ts";
import { withFileRead } from "../discovery/card-file.ts";
import type { PlatformFor } from "../discovery/discover.ts";
import type { AgentSource } from "../discovery/find-card.ts";
import type { OpenTransport } from "../discovery/versions.ts";
import { onNode } from "../platforms/node.ts";
import type { RecordedRequest, RequestListener } from "./listener.ts";
import { type RecordedInterface, recorderFor } from "./recorder.ts";
import { HIDDEN } from "./recording.ts";

/** The options of `connect`, for the credentials, and what to change. */
export interface ResendOptions extends ConnectOptions {
  /** `url` must stay under the interface's address, and a body for gRPC must fit its message. */
  changes?: Partial<Pick<RecordedRequest, "method" | "url" | "headers" | "body">>;
  /** Is told of this one request, and of what comes of it. */
  onRequest: RequestListener;
}

/** These would send a request to another site on the same address, or break its framing. */
const FRAMING_HEADER = /^(host|content-length|transfer-encoding|connection|upgrade)$/;

const invalid = (message: string): A2AError => new A2AError("INVALID_PARAMS", message);
const isHidden = (value: string): boolean => value.includes(HIDDEN);

/**
 * Sends a request that `onRequest` was told of again, with `changes`, and without checking it. A hidden header gets the
 * credential of `options`. It resolves when the reply has ended, and rejects only if the request could not leave.
 */
export async function resendRequest(
  source: AgentSource,
  earlier: RecordedRequest,
  given: ResendOptions,
): Promise<void> {
  const { changes, onRequest, ...options } = given;
  if (!earlier.call) throw new TypeError("Only a request that has a `call` can be sent again");
  const { operation, binding, version } = earlier.call;
  const request = editedRequest(earlier, changes);

  let hasLeft = false;
  const listener: RequestListener = (...told) => {
    hasLeft = true;
    return onRequest(...told);
  };

  async function send(opened: RecordedInterface, address: URL, usual: OutboundCall): Promise<void> {
    const headers = withCredentials(request.headers, earlier.headers, usual.headers);
    if (binding !== "GRPC") {
      const call = { ...httpCallOf({ ...request, headers }, address, usual.query), signal: usual.signal };
      return opened.sendHttp(operation, call, usual.query, listener);
    }
    const transport = opened.transport(listener);
    const message: object = Object(parseJson(request.body ?? "{}"));
    if (!isStreaming(operation)) await transport.unary(operation, message, { ...usual, headers });
    else for await (const _ of transport.stream(operation, message, { ...usual, headers }));
  }

  /** Its transports take the credentials from a call of the client, and send the edited request in its place. */
  const diverting: PlatformFor = async (...how) => {
    const platform = await onNode(...how);
    const recorder = recorderFor(platform.http, options);
    const bindings = new Map<string, OpenTransport>();
    for (const [name, open] of platform.bindings) {
      bindings.set(name, async (address, transportOptions) => {
        const opened = await recorder.open(name, open, address, transportOptions);
        return { ...opened.transport(listener), unary: (_name, _request, usual) => send(opened, address, usual) };
      });
    }
    return { ...platform, bindings };
  };

  const sameInterface = { binding: binding === "NATS" ? NATS_BINDING : binding, version } as const;
  const connecting = withBroker(await withFileRead(source), { ...options, ...sameInterface });
  const client = await connectOn(diverting, ...connecting);
  try {
    // This call never leaves, and fails for want of a reply. It gathers the credentials by the client's own rules.
    await client.getTask({ id: "diverted" }, { signal: options.signal, retry: false });
  } catch (error) {
    if (!hasLeft) throw error;
  } finally {
    client.close();
  }
  if (!hasLeft) throw invalid("An interceptor answered in place of the agent");
}

function editedRequest(earlier: RecordedRequest, changes: ResendOptions["changes"] = {}): RecordedRequest {
  const { method = earlier.method, url = earlier.url, headers: given = earlier.headers, body = earlier.body } = changes;
  if (earlier.truncated && body === earlier.body)
    throw invalid("Only the start of this body was kept. Complete it before you send it.");
  if (isHidden(body ?? "")) throw invalid(`The body has ${HIDDEN} in place of a secret. Type it in.`);
  const headers = withHeaders({ headers: given }, {});
  const framing = Object.keys(headers).find((name) => FRAMING_HEADER.test(name));
  if (framing) throw invalid(`The header ${framing} cannot be set`);
  return { method, url, headers, body };
}

type RecordedHeaders = RecordedRequest["headers"];

/**
 * A hidden value stands for the credential that the client would `usual`ly send there. One that the `earlier` request
 * lacked, as before a refusal, is added. One that was edited out stays out.
 */
function withCredentials(edited: RecordedHeaders, earlier: RecordedHeaders, usual: RecordedHeaders): RecordedHeaders {
  const headers = new Map(Object.entries(usual).filter(([name]) => !Object.hasOwn(earlier, name)));
  for (const [name, value] of Object.entries(edited)) {
    const meant = isHidden(value) ? usual[name] : value;
    if (meant !== undefined) headers.set(name, meant);
  }
  return Object.fromEntries(headers);
}

/** @param query The credentials that the client would put in the URL. */
function httpCallOf(
  { method, url, headers, body }: RecordedRequest,
  address: URL,
  query: string | undefined,
): HttpCall {
  const target = brokerUrl(url) ?? new URL(url);
  const base = address.pathname.replace(/\/?$/, "/");
  if (target.origin !== address.origin || !`${target.pathname}/`.startsWith(base))
    throw invalid(`A request can only go to the agent's own address, ${address.origin}${address.pathname}`);
  if (!/^(GET|POST|PUT|PATCH|DELETE|OPTIONS)$/.test(method)) throw invalid("That is not a method of HTTP");
  for (const [name, value] of new URLSearchParams(query)) {
    if (isHidden(target.searchParams.get(name) ?? HIDDEN)) target.searchParams.set(name, value);
  }
  return { method, origin: target.origin, path: target.pathname + target.search, headers, body: body || undefined };
}
