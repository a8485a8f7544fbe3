import { context, SpanKind, trace } from "@opentelemetry/api";
import { type Carrier, carrierOf, contextOf, endSpan, serverOf, startSpan, typeOf } from "./spans.ts";

interface Posted {
  readonly taskId: string;
  readonly origin: string;
  readonly failures: number;
}

/** One call of a webhook, in the trace of the request that set it. `post` gets headers, and gives the HTTP status. */
export async function posting(
  { taskId, origin, failures }: Posted,
  stored: Carrier | undefined,
  post: (headers?: Carrier) => Promise<number>,
): Promise<number> {
  const parent = contextOf(stored);
  const attributes = { ...serverOf(origin), "a2a.task.id": taskId, "holdfast.attempt": failures + 1 };
  const span = startSpan("webhook", { kind: SpanKind.CLIENT, attributes }, parent);
  try {
    const status = await context.with(trace.setSpan(parent, span), () => post(carrierOf(span)));
    endSpan(span, status >= 200 && status < 300 ? undefined : String(status), { "http.response.status_code": status });
    return status;
  } catch (error) {
    endSpan(span, typeOf(error));
    throw error;
  }
}
