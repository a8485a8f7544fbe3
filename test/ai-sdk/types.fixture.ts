// types.test.ts compiles this with each version of the SDK.
import { hasToolCall, type LanguageModel, Output, stepCountIs, tool } from "ai";
import { bearer, defineAgent, type TaskHandle } from "holdfast-a2a";
import { runAgent, toolContext } from "holdfast-a2a/ai-sdk";
import { z } from "zod";

declare const model: LanguageModel;
declare const plain: TaskHandle;

const pay = tool({
  inputSchema: z.object({ amount: z.number() }),
  needsApproval: ({ amount }) => amount > 10,
  execute: () => ({ receipt: toolContext().key, payer: toolContext<{ id: string }>().task.caller.id }),
});
const tools = { pay };

defineAgent({
  name: "claims",
  description: "Settles claims",
  durable: true,
  auth: bearer((id) => ({ id })),
  async run(task) {
    (await runAgent(task, { model })) satisfies string;
    (await runAgent(task, {
      model,
      system: "Be brief.",
      tools,
      stopWhen: [stepCountIs(5), hasToolCall("pay")],
      prepareStep: ({ stepNumber }) => (stepNumber > 2 ? { activeTools: ["pay"] } : undefined),
      onStepFinish: ({ staticToolResults }) => void (staticToolResults[0]?.output.receipt satisfies string | undefined),
      approval: ({ name }) => ({ to: "guest", question: name }),
    })) satisfies string;
    const output = Output.object({ schema: z.object({ total: z.number() }) });
    const { total } = await runAgent(task, { model, tools, output });
    // @ts-expect-error
    total satisfies string;
    // @ts-expect-error
    await runAgent(task, { model, tools, activeTools: ["pai"] });
    // @ts-expect-error
    await runAgent(task, { model, abortSignal: task.signal });
    // @ts-expect-error
    await runAgent(task, { tools });
    // @ts-expect-error
    await runAgent(plain, { model });
  },
});
