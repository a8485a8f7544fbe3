/** The SDK would trace a replay as it does the first run. So its runner traces nothing, and spans are made inside steps. */
import {
  getGlobalTraceProvider,
  NoopTrace,
  type Span,
  type SpanData,
  type Trace,
  withTraceContext,
} from "@openai/agents";
import type { DurableTaskHandle } from "../../index.ts";
import type { TracingOptions } from "./options.ts";

export class Tracing {
  readonly #task: DurableTaskHandle<unknown>;
  readonly #options: TracingOptions;
  #trace: Trace = new NoopTrace();

  constructor(task: DurableTaskHandle<unknown>, options: TracingOptions) {
    this.#task = task;
    this.#options = options;
  }

  get #includesData(): boolean {
    return this.#options.includeSensitiveData ?? true;
  }

  /** Exports the turn's trace in a step. A replay adds its spans to that one. */
  async start(): Promise<void> {
    const task = this.#task;
    const { workflowName: name, metadata } = this.#options;
    const provider = getGlobalTraceProvider();
    const about = { name, groupId: task.contextId, metadata: { ...metadata, taskId: task.id } };
    const traceId = await task.step("trace", async ({ key }) => {
      const id = `trace_${key.replaceAll("-", "")}`;
      await provider.createTrace({ ...about, traceId: id }).start();
      return id;
    });
    this.#trace = provider.createTrace({ ...about, traceId, started: true });
  }

  /** @param details What the span holds of the result, and of any other data that may be sensitive. */
  async span<T>(data: SpanData, work: () => Promise<T>, details?: (result: T) => object): Promise<T> {
    const span: Span<SpanData> = getGlobalTraceProvider().createSpan({ data }, this.#trace);
    span.start();
    try {
      const result = await withTraceContext({ trace: this.#trace, span }, work);
      if (this.#includesData) Object.assign(span.spanData, details?.(result));
      return result;
    } catch (error) {
      span.setError({ message: this.#includesData ? String(error) : "The step failed" });
      throw error;
    } finally {
      span.end();
    }
  }

  end(): Promise<void> {
    return this.#trace.end();
  }
}
