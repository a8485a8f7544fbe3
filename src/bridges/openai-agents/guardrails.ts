import type { GuardrailFunctionOutput, InputGuardrail, OutputGuardrail } from "@openai/agents";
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

export function outputGuardrailStep(
  steps: Steps,
  agent: AnyAgent,
  { name, execute }: OutputGuardrail,
): OutputGuardrail {
  return {
    name,
    execute: (args) =>
      check(steps, name, async () => {
        const output = await execute({ ...args, agent });
        return output.tripwireTriggered ? { ...output, [BLOCKS_ANSWER]: true } : output;
      }),
  };
}
