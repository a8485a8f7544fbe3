import { type Attributes, type Context, context, type Span, SpanKind, trace } from "@opentelemetry/api";
import { truncate } from "../protocol/characters.ts";
import { OPERATIONS, type OperationName } from "../protocol/operations.ts";
import { type CallSide, instruments } from "./metrics.ts";
import { type Carrier, carrierOf, endSpan, startSpan, typeOf } from "./spans.ts";

interface OperationStart {
  readonly side: CallSide;
  readonly name: OperationName;
  /** Not yet validated, so only short strings are taken from it. */
  readonly request: unknown;
  readonly parent: Context;
  /** For the span and the metrics: each has few possible values. */
  readonly dimensions: Attributes;
  /** For the span alone. */
  readonly details: Attributes;
}

const MOST_REFERENCES = 16;

export function short(value: unknown): string | undefined {
  return typeof value === "string" && value !== "" ? truncate(value, 256) : undefined;
}

/** The span and the measurements of one A2A operation, on either side, by OpenTelemetry's draft conventions. */
export class OperationSpan {
  readonly carrier: Carrier | undefined;
  readonly #span: Span;
  readonly #context: Context;
  readonly #name: OperationName;
  readonly #record: (errorType: string | undefined) => void;
  readonly #states = new Set<string>();
  #taskId: string | undefined;
  #contextId: string | undefined;
  #ended = false;

  constructor({ side, name, request, parent, dimensions, details }: OperationStart) {
    const { method, path } = OPERATIONS[name];
    const { tenant, message, configuration, id, taskId, contextId } = Object(request);
    const said = Object(message);
    const references: unknown = said.referenceTaskIds;
    const shared = { "a2a.method.name": method, ...dimensions };
    const waiting = name === "sendMessage" && {
      "a2a.operation.return_immediately": configuration?.returnImmediately === true,
    };
    const attributes = {
      ...shared,
      ...waiting,
      ...details,
      "a2a.tenant": short(tenant),
      "a2a.message.id": short(said.messageId),
      "a2a.message.reference_task_ids": Array.isArray(references)
        ? references.slice(0, MOST_REFERENCES).map(short)
        : undefined,
    };
    this.#name = name;
    this.#taskId = short(path.startsWith("/tasks/{id}") ? id : (taskId ?? said.taskId));
    this.#contextId = short(contextId ?? said.contextId);
    this.#span = startSpan(method, { kind: side === "client" ? SpanKind.CLIENT : SpanKind.SERVER, attributes }, parent);
    this.#context = trace.setSpan(parent, this.#span);
    this.carrier = carrierOf(this.#span);

    const { active, duration } = instruments()[side];
    const startedAt = performance.now();
    active.add(1, shared);
    this.#record = (errorType) => {
      active.add(-1, shared);
      const outcome = { ...shared, ...waiting, ...(errorType && { "error.type": errorType }) };
      duration.record((performance.now() - startedAt) / 1000, outcome);
    };
  }

  async unary<T>(work: () => Promise<T>): Promise<T> {
    try {
      const answer = await context.with(this.#context, work);
      this.#see(answer);
      return answer;
    } catch (error) {
      this.end(typeOf(error));
      throw error;
    } finally {
      this.end();
    }
  }

  /** Not a generator, whose `return` would have to wait for an event that may never come. */
  stream<T>(open: () => AsyncIterable<T>): AsyncIterable<T> {
    const events = context.with(this.#context, () => open()[Symbol.asyncIterator]());
    const pass = (result: IteratorResult<T>): IteratorResult<T> => {
      if (result.done) this.end();
      else this.#see(result.value);
      return result;
    };
    const fail = (error: unknown): never => {
      this.end(typeOf(error));
      throw error;
    };
    const iterator: AsyncIterator<T> = {
      next: () => context.with(this.#context, () => events.next()).then(pass, fail),
      return: async () => {
        this.end();
        return (await events.return?.()) ?? { done: true, value: undefined };
      },
    };
    return { [Symbol.asyncIterator]: () => iterator };
  }

  /** Only the first call counts. */
  end(errorType?: string): void {
    if (this.#ended) return;
    this.#ended = true;
    this.#record(errorType);
    endSpan(this.#span, errorType, {
      "a2a.task.id": this.#taskId,
      "gen_ai.conversation.id": this.#contextId,
      // The conventions leave it out of a stream that went through several.
      "a2a.task.state": this.#states.size === 1 ? [...this.#states][0] : undefined,
    });
  }

  #see(answer: unknown): void {
    const { task, message, statusUpdate, artifactUpdate } = Object(answer);
    const isTask = this.#name === "getTask" || this.#name === "cancelTask";
    const { id, taskId, contextId, status } = Object(
      isTask ? answer : (task ?? message ?? statusUpdate ?? artifactUpdate),
    );
    this.#taskId ??= short(taskId ?? id);
    this.#contextId ??= short(contextId);
    if (status?.state) this.#states.add(status.state);
  }
}
