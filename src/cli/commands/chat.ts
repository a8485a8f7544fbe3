import type { AgentFlags } from "../calling/connection.ts";
import { withAgent } from "../calling/with-agent.ts";
import { chatAtTerminal } from "../chat/interactive.ts";
import { chatThroughPipe } from "../chat/piped.ts";
import { ChatSession } from "../chat/session.ts";
import { CliError } from "../errors.ts";

export async function chat(flags: AgentFlags & { contextId?: string; taskId?: string }): Promise<void> {
  const { contextId, taskId } = flags;
  if (taskId === "") throw new CliError("USAGE", "--task-id is empty");
  // §11.2: it never waits for a person who cannot see what it asks.
  if (process.stdin.isTTY && !process.stdout.isTTY) {
    const hint = "Pipe the messages in, one to a line, or use holdfast send.";
    throw new CliError("USAGE", "The output is not a terminal, so chat does not wait for typing", { hint });
  }
  await withAgent(flags, async (client, call) => {
    const task = taskId === undefined ? undefined : await client.getTask({ id: taskId }, call);
    const session = new ChatSession(client, call, { contextId, task });
    if (process.stdin.isTTY && flags.output === "text") await chatAtTerminal(client.card, session, call.signal);
    else await chatThroughPipe(session, flags, call.signal);
  });
}
