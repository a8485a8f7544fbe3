import { type Context, context, trace } from "@opentelemetry/api";
import type { AdmittedCall, InboundCall } from "../bindings/endpoint.ts";
import { type OperationName, PROTOCOL_VERSION } from "../protocol/operations.ts";
import { OperationSpan } from "./operation.ts";
import { type Carrier, readCarrier } from "./spans.ts";

interface Served extends AdmittedCall {
  readonly inbound: InboundCall;
  readonly version?: string;
  /** Set here, for the service to store with what outlasts the call. */
  trace?: Carrier;
}

/** The same call, in a server span. */
export function serving(call: Served, agent: string): AdmittedCall {
  const { inbound } = call;
  function begin(name: OperationName, request: unknown): OperationSpan {
    const operation = new OperationSpan({
      side: "server",
      name,
      request,
      parent: parentOf(inbound, request),
      dimensions: { "a2a.protocol.version": call.version ?? PROTOCOL_VERSION },
      details: { "gen_ai.agent.name": agent },
    });
    call.trace = operation.carrier;
    return operation;
  }
  return {
    callerKey: call.callerKey,
    extensions: call.extensions,
    useVersion: call.useVersion?.bind(call),
    unary: (name, request) => begin(name, request).unary(() => call.unary(name, request)),
    stream(name, request) {
      const operation = begin(name, request);
      // A caller that goes away may leave its stream unread.
      inbound.signal.addEventListener("abort", () => operation.end(), { once: true });
      return operation.stream(() => call.stream(name, request));
    },
  };
}

function parentOf(inbound: InboundCall, request: unknown): Context {
  const active = context.active();
  const remote =
    readCarrier({ traceparent: inbound.header("traceparent"), tracestate: inbound.header("tracestate") }) ??
    // Where AGNTCY's observability SDK puts it.
    readCarrier(Object(request).metadata?.observe);
  // An instrumented HTTP server has read the header already, and its span is the nearer parent.
  return !remote || trace.getSpanContext(active)?.traceId === remote.traceId
    ? active
    : trace.setSpanContext(active, remote);
}
