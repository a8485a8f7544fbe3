/** Makes one operation get through: past the circuit breaker, on an interface that answers, and again if that is safe. */

import { ConnectionError } from "../../bindings/transport.ts";
import { A2AError } from "../../protocol/errors.ts";
import type { WireLimits } from "../../protocol/limits.ts";
import type { OperationName, StreamingName, UnaryName } from "../../protocol/operations.ts";
import type { Repeats } from "../../protocol/repeats.ts";
import type { StreamResponse } from "../../protocol/schema.ts";
import { pause } from "../../protocol/unless-aborted.ts";
import type { Breaker } from "./breaker.ts";
import { DeadlineError } from "./deadline.ts";
import { addressedTo, type Failover, type OpenInterface, outboundCallOn } from "./failover.ts";
import { CONTINUATION, type InvokeOptions, type RetryOptions } from "./options.ts";
import { readEvents, readReply, withVersionHint } from "./replies.ts";
import { hadNoEffect, isTransient, Retries, repeatWindow } from "./retries.ts";

/** Of any operation, as far as it matters here. */
export interface AnyRequest {
  tenant?: string;
  message?: { messageId?: string };
}

export interface Invoker {
  unary(name: UnaryName, request: AnyRequest, call: InvokeOptions): Promise<unknown>;
  /** The events, in the batches that they arrived in. */
  stream(name: StreamingName, request: AnyRequest, call: InvokeOptions): AsyncIterable<StreamResponse[]>;
}

interface InvokerOptions {
  readonly failover: Failover;
  readonly limits: WireLimits;
  readonly defaults: RetryOptions;
  readonly breaker?: Breaker;
  readonly repeats?: Repeats;
  /** What the agent's card declares at this moment. */
  readonly repeatsNow?: () => Promise<Repeats | undefined>;
}

export function retryOptionsOf(call: RetryOptions, defaults: RetryOptions): RetryOptions {
  return { retry: call.retry ?? defaults.retry, resumeFor: call.resumeFor ?? defaults.resumeFor };
}

export function invokerOf({ failover, limits, defaults, breaker, repeats, repeatsNow }: InvokerOptions): Invoker {
  async function checkNotRestarted(): Promise<void> {
    if ((await repeatsNow?.())?.epoch === repeats?.epoch) return;
    const message = "The agent restarted and lost its tasks. It may have acted on the message, which was not repeated.";
    throw new ConnectionError(message, { lasting: true });
  }

  async function withRetries<T>(
    name: OperationName,
    request: AnyRequest,
    call: InvokeOptions,
    attempt: (target: OpenInterface) => Promise<T>,
  ): Promise<T> {
    const continuation = call[CONTINUATION];
    if (!continuation) breaker?.admit();
    const isSend = name.startsWith("send");
    const isIdempotent = !isSend && name !== "createTaskPushNotificationConfig";
    /** When the first request left that may have had an effect. */
    let sentAt = continuation?.sentAt;
    let retries: Retries | undefined;
    let unreachable: OpenInterface[] = [];
    for (;;) {
      const target = failover.current;
      const startedAt = Date.now();
      try {
        if (sentAt !== undefined && repeats?.epoch) await checkNotRestarted();
        const result = await attempt(target);
        target.hasAnswered = true;
        breaker?.answered();
        return result;
      } catch (error) {
        if (!isIdempotent && !hadNoEffect(error)) sentAt ??= startedAt;
        const mayRepeatAt = (time: number): boolean =>
          sentAt === undefined || (isSend && time - sentAt < repeatWindow(repeats, request.message?.messageId));
        // A browser does not say whether a request left.
        if (error instanceof ConnectionError && (error.unsent || !target.hasAnswered)) {
          unreachable.push(target);
          await failover.moveOn(target);
          if (!unreachable.includes(failover.current) && mayRepeatAt(Date.now())) continue;
        }
        unreachable = [];
        retries ??= new Retries();
        const wait = retries.next(error, retryOptionsOf(call, defaults), startedAt, sentAt !== undefined);
        if (wait === undefined || !mayRepeatAt(Date.now() + wait)) {
          if (!continuation) recordFailure(error, isSend);
          throw error;
        }
        await pause(wait, call.signal);
      }
    }
  }

  /** A refusal shows a healthy agent, and a send that runs out of time may only have started a long task. */
  function recordFailure(error: unknown, isSend: boolean): void {
    if (error instanceof A2AError && error.code !== "UNAVAILABLE") breaker?.answered();
    else if (isTransient(error) || (error instanceof DeadlineError && !isSend)) breaker?.failed(error);
  }

  return {
    unary: (name, request, call) =>
      withRetries(name, request, call, async (target) => {
        try {
          const raw = await target.transport.unary(name, addressedTo(target, request), outboundCallOn(target, call));
          return readReply(name, raw, limits);
        } catch (error) {
          throw withVersionHint(error);
        }
      }),

    async *stream(name, request, call) {
      const { events, first } = await withRetries(name, request, call, async (target) => {
        const start = (): AsyncIterable<unknown[]> =>
          target.transport.stream(name, addressedTo(target, request), outboundCallOn(target, call));
        const events = readEvents(start, limits);
        return { events, first: await events.next() };
      });
      try {
        if (!first.done) yield first.value;
        yield* events;
      } finally {
        await events.return();
      }
    },
  };
}
