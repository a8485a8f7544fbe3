/** Makes one operation get through: past the circuit breaker, on an interface that answers, and again if that is safe. */

import { ConnectionError } from "../../bindings/transport.ts";
import { pause } from "../../protocol/backoff.ts";
import { A2AError } from "../../protocol/errors.ts";
import type { WireLimits } from "../../protocol/limits.ts";
import type { OperationName, StreamingName, UnaryName } from "../../protocol/operations.ts";
import type { Repeats } from "../../protocol/repeats.ts";
import type { StreamResponse } from "../../protocol/schema.ts";
import type { Breaker } from "./breaker.ts";
import { DeadlineError } from "./deadline.ts";
import { type InnerOptions, type Patience, SEQUEL } from "./options.ts";
import { explained, readEvents, readReply } from "./replies.ts";
import { hadNoEffect, isTransient, Retries, repeatWindow } from "./retries.ts";
import { addressedTo, outboundCallOn, type Route, type Routes } from "./routes.ts";

/** Of any operation, as far as it matters here. */
export interface AnyRequest {
  tenant?: string;
  message?: { messageId?: string };
}

export interface Caller {
  unary(name: UnaryName, request: AnyRequest, call: InnerOptions): Promise<unknown>;
  /** The events, in the batches that they arrived in. */
  stream(name: StreamingName, request: AnyRequest, call: InnerOptions): AsyncIterable<StreamResponse[]>;
}

interface Means {
  readonly routes: Routes;
  readonly limits: WireLimits;
  readonly usual: Patience;
  readonly breaker?: Breaker;
  readonly repeats?: Repeats;
  /** What the agent's card declares at this moment. */
  readonly repeatsNow?: () => Promise<Repeats | undefined>;
}

export function patienceOf(call: Patience, usual: Patience): Patience {
  return { retry: call.retry ?? usual.retry, resumeFor: call.resumeFor ?? usual.resumeFor };
}

export function callerOf({ routes, limits, usual, breaker, repeats, repeatsNow }: Means): Caller {
  async function checkRemembered(): Promise<void> {
    if ((await repeatsNow?.())?.epoch === repeats?.epoch) return;
    const message = "The agent restarted and lost its tasks. It may have acted on the message, which was not repeated.";
    throw new ConnectionError(message, { lasting: true });
  }

  async function persist<T>(
    name: OperationName,
    request: AnyRequest,
    call: InnerOptions,
    attempt: (route: Route) => Promise<T>,
  ): Promise<T> {
    const sequel = call[SEQUEL];
    if (!sequel) breaker?.admit();
    const isSend = name.startsWith("send");
    const isIdempotent = !isSend && name !== "createTaskPushNotificationConfig";
    /** When the first request left that may have had an effect. */
    let sentAt = sequel?.sentAt;
    let retries: Retries | undefined;
    let unreachable: Route[] = [];
    for (;;) {
      const route = routes.current;
      const startedAt = Date.now();
      try {
        if (sentAt !== undefined && repeats?.epoch) await checkRemembered();
        const result = await attempt(route);
        route.hasAnswered = true;
        breaker?.answered();
        return result;
      } catch (error) {
        if (!isIdempotent && !hadNoEffect(error)) sentAt ??= startedAt;
        const mayGoAt = (time: number): boolean =>
          sentAt === undefined || (isSend && time - sentAt < repeatWindow(repeats, request.message?.messageId));
        // A browser does not say whether a request left.
        if (error instanceof ConnectionError && (error.unsent || !route.hasAnswered)) {
          unreachable.push(route);
          await routes.leave(route);
          if (!unreachable.includes(routes.current) && mayGoAt(Date.now())) continue;
        }
        unreachable = [];
        retries ??= new Retries();
        const wait = retries.next(error, patienceOf(call, usual), startedAt, sentAt !== undefined);
        if (wait === undefined || !mayGoAt(Date.now() + wait)) {
          if (!sequel) judge(error, isSend);
          throw error;
        }
        await pause(wait, call.signal);
      }
    }
  }

  /** A refusal shows a healthy agent, and a send that runs out of time may only have started a long task. */
  function judge(error: unknown, isSend: boolean): void {
    if (error instanceof A2AError && error.code !== "UNAVAILABLE") breaker?.answered();
    else if (isTransient(error) || (error instanceof DeadlineError && !isSend)) breaker?.failed(error);
  }

  return {
    unary: (name, request, call) =>
      persist(name, request, call, async (route) => {
        try {
          const raw = await route.transport.unary(name, addressedTo(route, request), outboundCallOn(route, call));
          return readReply(name, raw, limits);
        } catch (error) {
          throw explained(error);
        }
      }),

    async *stream(name, request, call) {
      const { events, first } = await persist(name, request, call, async (route) => {
        const open = (): AsyncIterable<unknown[]> =>
          route.transport.stream(name, addressedTo(route, request), outboundCallOn(route, call));
        const events = readEvents(open, limits);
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
