import type { AgentInputItem, GuardrailFunctionOutput, InputGuardrail, OutputGuardrail } from "@openai/agents";
import type { Conversation } from "./conversation.ts";
import { BLOCKS_ANSWER } from "./records.ts";
import type { AnyAgent } from "./sdk.ts";
import type { Steps } from "./steps.ts";

function check(steps: Steps, name: string, execute: () => Promise<GuardrailFunctionOutput>) {
  const data = { type: "guardrail" as const, name, triggered: false };
  return steps.callback(`guardrail ${name}`, () =>
    steps.span(data, async () => {
      const output = await execute();
      data.triggered = output.tripwireTriggered;
      return { ...output, tripwireTriggered: Boolean(output.tripwireTriggered) };
    }),
  );
}

/** It never runs beside the model, whose answer would be shown before the verdict. */
export function inputGuardrailStep(
  steps: Steps,
  conversation: Conversation,
  agent: AnyAgent,
  { name, execute }: InputGuardrail,
): InputGuardrail {
  return {
    name,
    runInParallel: false,
    execute: (args) =>
      check(steps, name, async () => execute({ ...args, agent, input: await conversation.withFiles(args.input) })),
  };
}

/** @param earlier What the run had made before the response that is checked. */
export function outputGuardrailStep(
  steps: Steps,
  agent: AnyAgent,
  { name, execute }: OutputGuardrail,
  earlier: readonly AgentInputItem[],
): OutputGuardrail {
  return {
    name,
    execute: (args) =>
      check(steps, name, async () => {
        const details = args.details && { ...args.details, output: [...earlier, ...(args.details.output ?? [])] };
        const output = await execute({ ...args, agent, details });
        return output.tripwireTriggered ? { ...output, [BLOCKS_ANSWER]: true } : output;
      }),
  };
}
