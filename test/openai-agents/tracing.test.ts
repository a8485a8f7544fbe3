import { setTraceProcessors, setTracingDisabled } from "@openai/agents";
import { agentAsTool } from "holdfast-a2a/openai-agents";
import { expect, test } from "vitest";
import { calling, inOrder } from "../support/provider.ts";
import { agentWith, goOnAfterCrash, start, toolOf, wait } from "./support.ts";

async function traced(options) {
  const [traces, spans] = [[], []];
  const ignore = async () => {};
  setTraceProcessors([
    {
      ...{ onTraceEnd: ignore, onSpanStart: ignore, shutdown: ignore, forceFlush: ignore },
      onTraceStart: async (trace) => traces.push(trace.toJSON()),
      onSpanEnd: async (span) => spans.push(span.toJSON()),
    },
  ]);
  // The SDK turns tracing off by itself under a test runner.
  setTracingDisabled(false);
  const inner = agentWith({ name: "inner", model: "large" });
  const tools = [toolOf("look", () => "private"), wait, inner.asTool({ toolName: "plain" }), agentAsTool(inner)];
  const inputGuardrails = [{ name: "polite", execute: async () => ({ tripwireTriggered: false }) }];
  const input = { input: "Hi" };
  const outer = inOrder(calling("look"), calling("plain", input), calling("inner", input), calling("wait"), "Done");
  const { agent } = await start(
    (request) => (request.model === "large" ? "Hi" : outer(request)),
    { tools, inputGuardrails },
    options,
  );
  return { task: await goOnAfterCrash(agent, await agent.send("Hi")), traces, spans };
}

test("nothing is traced by default", async () => {
  expect(await traced({})).toMatchObject({
    task: { status: { state: "TASK_STATE_COMPLETED" } },
    traces: [],
    spans: [],
  });
});

test("with tracing, a turn is one trace with one span for each call, however often it is replayed", async () => {
  const { task, traces, spans } = await traced({ tracing: { workflowName: "Claims" } });
  expect(traces).toMatchObject([{ workflow_name: "Claims", group_id: task.contextId, metadata: { taskId: task.id } }]);
  expect(new Set(spans.map((span) => span.trace_id))).toEqual(new Set([traces[0].id]));
  expect(spans.map(({ span_data: { name, model } }) => name ?? model).join(" ")).toBe(
    "polite small look small large plain small large inner small wait small",
  );
  expect(JSON.stringify(spans)).toContain("private");
});

test("includeSensitiveData: false leaves inputs and outputs out", async () => {
  const { spans } = await traced({ tracing: { includeSensitiveData: false } });
  expect([spans.length, JSON.stringify(spans)]).toEqual([12, expect.not.stringMatching(/private|Done/)]);
});
