import { eachOf } from "../../bindings/transport.ts";
import type { OperationName, RequestOf, StreamingName, UnaryName } from "../../protocol/operations.ts";
import type { StreamResponse } from "../../protocol/schema.ts";
import type { Invoker } from "./invoker.ts";
import type { CallOptions } from "./options.ts";

/** One call of an operation. `operation` tells the type of `request`. */
export type Invocation<Name extends OperationName = OperationName> = {
  [N in Name]: { readonly operation: N; readonly request: RequestOf<N>; readonly options: CallOptions };
}[Name];

type Around<Name extends OperationName, Result> = (
  call: Invocation<Name>,
  next: (call: Invocation<Name>) => Result,
) => Result;

/** Wraps each operation, with its retries. It may change the call, the result or the error, or answer by itself. */
export interface Interceptor {
  unary?: Around<UnaryName, Promise<unknown>>;
  stream?: Around<StreamingName, AsyncIterable<StreamResponse>>;
}

export function intercepted(inner: Invoker, { unary, stream }: Interceptor): Invoker {
  const outer = { ...inner };
  if (unary) {
    const next = (call: Invocation<UnaryName>) => inner.unary(call.operation, call.request, call.options);
    outer.unary = async (operation, request, options) =>
      unary({ operation, request, options } as Invocation<UnaryName>, next);
  }
  if (stream) {
    const next = (call: Invocation<StreamingName>) =>
      eachOf(inner.stream(call.operation, call.request, call.options), call.options.signal);
    outer.stream = async function* (operation, request, options) {
      const events = stream({ operation, request, options } as Invocation<StreamingName>, next);
      for await (const event of events) yield [event];
    };
  }
  return outer;
}
