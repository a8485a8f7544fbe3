/** Sending a logged request again, as edited. */
import type { HttpCall } from "../bindings/http/client.ts";
import { brokerUrl } from "../bindings/network/urls.ts";
import type { OutboundCall } from "../bindings/transport.ts";
import { withHeaders } from "../client/calls/headers.ts";
import { A2AError } from "../index.ts";
import { parseJson } from "../protocol/json-numbers.ts";
import { isStreaming } from "../protocol/operations.ts";
import type { Access } from "./agents.ts";
import { HIDDEN, type ParamsOf, type WireExchange, type WireRequest } from "./api.ts";
import { checkHeaders } from "./framing.ts";
import type { Recording } from "./recording.ts";
import { connectTapped, type Line, lastOf } from "./tap.ts";
import type { WireLog } from "./wire-log.ts";

const refusal = (message: string): A2AError => new A2AError("INVALID_PARAMS", message);
const isHidden = (value: string): boolean => value.includes(HIDDEN);

interface Resending {
  readonly log: WireLog;
  readonly signal: AbortSignal;
  readonly onId: (id: number) => void;
}

/** `access` must name the binding and the version of `earlier`. */
export async function resend(
  access: Access,
  earlier: WireExchange,
  changes: ParamsOf<"resend">["request"],
  { log, signal, onId }: Resending,
): Promise<WireExchange> {
  const { operation, binding } = earlier;
  const request = { ...earlier.request, ...changes };
  if (earlier.request.truncated && request.body === earlier.request.body)
    throw refusal("Only the start of this body was kept. Complete it before you send it.");
  if (isHidden(request.body ?? "")) throw refusal(`The body has ${HIDDEN} in place of a secret. Type it in.`);
  const edited = withHeaders({ headers: request.headers }, {});
  checkHeaders(edited);

  let recording: Recording | undefined;
  async function divert(line: Line, usual: OutboundCall): Promise<never> {
    // A hidden value stands for the credential that the client would send there.
    const fields = Object.entries({ ...newCredentials(usual, earlier.request), ...edited }).flatMap(([name, value]) => {
      const meant = isHidden(value) ? usual.headers[name] : value;
      return meant === undefined ? [] : [[name, meant] as const];
    });
    const headers = Object.fromEntries(fields);
    const secret = fields.filter(([name]) => !/^(accept|content-type)$/.test(name));
    const outbound = { ...usual, headers: Object.fromEntries(secret) };
    if (binding !== "GRPC") await line.send(operation, httpCall(line, { ...request, headers }, usual), outbound);
    else {
      const message: object = Object(parseJson(request.body ?? "{}"));
      if (isStreaming(operation)) await lastOf(line.transport.stream(operation, message, outbound));
      else await line.transport.unary(operation, message, outbound);
    }
    throw refusal("The call that carried the request has no reply of its own");
  }
  const onRecording = (begun: Recording): void => {
    recording = begun;
    onId(begun.summary.id);
  };
  const client = await connectTapped(access, { log, divert, onRecording });
  try {
    // This call never leaves. It only gathers the credentials, by the client's own rules.
    await client.getTask({ id: "diverted" }, { signal, retry: false });
  } catch (error) {
    if (!recording) throw error;
  } finally {
    client.close();
  }
  if (!recording) throw refusal("An interceptor answered in place of the agent");
  return recording.exchange;
}

/** Those that were given since the first request, as after a refusal. One that was edited out stays out. */
function newCredentials({ headers }: OutboundCall, earlier: WireRequest): Record<string, string> {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !Object.hasOwn(earlier.headers, name)));
}

function httpCall({ address }: Line, { method, url, headers, body }: WireRequest, { query }: OutboundCall): HttpCall {
  const target = brokerUrl(url) ?? new URL(url);
  const base = address.pathname.replace(/\/?$/, "/");
  if (target.origin !== address.origin || !`${target.pathname}/`.startsWith(base))
    throw refusal(`A request can only go to the agent's own address, ${address.origin}${address.pathname}`);
  if (!/^(GET|POST|PUT|PATCH|DELETE|OPTIONS)$/.test(method)) throw refusal("That is not a method of HTTP");
  for (const [name, value] of new URLSearchParams(query))
    if (isHidden(target.searchParams.get(name) ?? HIDDEN)) target.searchParams.set(name, value);
  return { method, origin: target.origin, path: target.pathname + target.search, headers, body: body || undefined };
}
