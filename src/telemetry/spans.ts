/** Making spans, and carrying their context in the form of W3C Trace Context. */
import {
  type Attributes,
  type Context,
  context,
  createTraceState,
  isSpanContextValid,
  ROOT_CONTEXT,
  type Span,
  type SpanContext,
  type SpanOptions,
  SpanStatusCode,
  trace,
} from "@opentelemetry/api";
import { brokerUrl, httpUrl, portOf, unbracketed } from "../bindings/network/urls.ts";
import { A2AError } from "../protocol/errors.ts";

export const SCOPE = "holdfast-a2a";

/** As headers, and as it is stored with a turn or a webhook. Baggage is left behind, since it may hold anything. */
export type Carrier = { readonly traceparent: string; readonly tracestate?: string };

const TRACEPARENT = /^\s*(?:00|(?!ff)([\da-f]{2}))-([\da-f]{32})-([\da-f]{16})-([\da-f]{2})(-.*)?\s*$/;

export function startSpan(name: string, options: SpanOptions, parent: Context): Span {
  return trace.getTracer(SCOPE).startSpan(name, options, parent);
}

/** An error's message may quote a caller or a secret, so only its type is kept. */
export function endSpan(span: Span, errorType: string | undefined, attributes: Attributes = {}): void {
  span.setAttributes(attributes);
  if (errorType) span.setAttribute("error.type", errorType).setStatus({ code: SpanStatusCode.ERROR });
  span.end();
}

export function typeOf(error: unknown): string {
  if (error instanceof A2AError) return error.code;
  const { name } = Object(error);
  return typeof name === "string" && /^\w{0,40}Error$/.test(name) ? name : "_OTHER";
}

export function carrierOf(span: Span): Carrier | undefined {
  const own = span.spanContext();
  if (!isSpanContextValid(own)) return undefined;
  const traceparent = `00-${own.traceId}-${own.spanId}-${own.traceFlags.toString(16).padStart(2, "0")}`;
  const tracestate = own.traceState?.serialize();
  return tracestate ? { traceparent, tracestate } : { traceparent };
}

/** Whatever is not a valid carrier gives nothing. */
export function readCarrier(carrier: unknown): SpanContext | undefined {
  const { traceparent, tracestate } = Object(carrier);
  const match = typeof traceparent === "string" && traceparent.length <= 512 ? TRACEPARENT.exec(traceparent) : null;
  const [, laterVersion, traceId = "", spanId = "", flags = "", more] = match ?? [];
  const traceState = typeof tracestate === "string" ? createTraceState(tracestate) : undefined;
  const found = { traceId, spanId, traceFlags: Number.parseInt(flags, 16), traceState, isRemote: true };
  return isSpanContextValid(found) && (laterVersion || !more) ? found : undefined;
}

/** Background work goes on from what was stored, and never from whichever call happened to wake it. */
export function contextOf(carrier: Carrier | undefined): Context {
  const parent = readCarrier(carrier);
  return parent ? trace.setSpanContext(ROOT_CONTEXT, parent) : ROOT_CONTEXT;
}

export function within<T>(carrier: Carrier | undefined, work: () => T): T {
  return context.with(contextOf(carrier), work);
}

/** A URL's path and query may be secrets. A gRPC interface may have no scheme. */
export function serverOf(address: string): Attributes {
  const written = address.includes("://") ? address.replace(/^grpc/i, "http") : `https://${address}`;
  const url = brokerUrl(written) ?? httpUrl(written);
  return url ? { "server.address": unbracketed(url.hostname), "server.port": Number(portOf(url)) } : {};
}
