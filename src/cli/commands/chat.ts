import { withAgent } from "../calling/attempt.ts";
import type { AgentFlags } from "../calling/connection.ts";
import { chatAtTerminal } from "../chat/interactive.ts";
import { chatThroughPipe } from "../chat/piped.ts";
import { Turns } from "../chat/turns.ts";
import { Failure } from "../failure.ts";

export async function chat(flags: AgentFlags & { contextId?: string; taskId?: string }): Promise<void> {
  const { contextId, taskId } = flags;
  if (taskId === "") throw new Failure("USAGE", "--task-id is empty");
  // §11.2: it never waits for a person who cannot see what it asks.
  if (process.stdin.isTTY && !process.stdout.isTTY) {
    const hint = "Pipe the messages in, one to a line, or use holdfast send.";
    throw new Failure("USAGE", "The output is not a terminal, so chat does not wait for typing", { hint });
  }
  await withAgent(flags, async (client, call) => {
    const task = taskId === undefined ? undefined : await client.getTask({ id: taskId }, call);
    const turns = new Turns(client, call, { contextId, task });
    if (process.stdin.isTTY && flags.output === "text") await chatAtTerminal(client.card, turns, call.signal);
    else await chatThroughPipe(turns, flags, call.signal);
  });
}
