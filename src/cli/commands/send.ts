import { randomUUID } from "node:crypto";
import {
  isInterrupted,
  type JsonObject,
  type Message,
  type SendMessageRequest,
  type StreamResponse,
} from "../../client/index.ts";
import { type AgentFlags, durationFlag, withAgent } from "../agent.ts";
import { Failure, given } from "../failure.ts";
import { sendAndFollow, taskIdOf } from "../follow.ts";
import { type PartFlag, partsOf } from "../parts.ts";
import { TaskView } from "../task-view.ts";
import { note, oneLine, printJson, shellWord } from "../terminal.ts";

interface SendFlags extends AgentFlags {
  taskId?: string;
  contextId?: string;
  metadata?: string;
  async?: boolean;
  pollInterval: string;
}

export async function send(words: string[], partFlags: PartFlag[], flags: SendFlags): Promise<void> {
  const request = await requestOf(words, partFlags, flags);
  const interval = durationFlag("--poll-interval", flags.pollInterval);
  const view = new TaskView(flags);
  const show = (event: StreamResponse): void =>
    flags.output === "json" ? printJson(event, { compact: flags.stream }) : view.show(event);

  let taskId: string | undefined;
  let last: StreamResponse = {};
  process.once("SIGINT", () => {
    if (taskId) note(`\n${goesOn(taskId)}`);
    process.exit(130);
  });
  try {
    await withAgent(flags, async (client, call) => {
      const events = flags.async
        ? [await client.sendMessage({ ...request, configuration: { returnImmediately: true } }, call)]
        : sendAndFollow(client, request, { call, interval });
      for await (last of events) {
        taskId ??= taskIdOf(last);
        if (flags.stream) show(last);
      }
      if (flags.stream) return;
      if (taskId && !last.task) last = { task: await client.getTask({ id: taskId }, call) };
      show(last);
    });
  } catch (error) {
    if (taskId && error instanceof Failure) error.hint = goesOn(taskId);
    throw error;
  } finally {
    view.form.end();
  }

  const state = (last.task ?? last.statusUpdate)?.status.state;
  if (taskId && state && isInterrupted(state)) {
    const command = `holdfast send -a ${shellWord(flags.agentCard)} --task-id ${shellWord(taskId)} "<answer>"`;
    if (flags.output === "text") view.form.field("Answer with", command);
    else note(`The task waits for you. Answer with: ${oneLine(command)}`);
  } else if (state && /FAILED|REJECTED|CANCELED/.test(state)) note(`Warning: The task ended as ${state}.`);
}

function goesOn(taskId: string): string {
  return `The task ${JSON.stringify(taskId)} was started, and has not been canceled.`;
}

async function requestOf(words: string[], partFlags: PartFlag[], flags: SendFlags): Promise<SendMessageRequest> {
  const { taskId, contextId, metadata } = flags;
  // An unset shell variable would otherwise start a new task in place of answering one.
  if (taskId === "") throw new Failure("USAGE", "--task-id is empty");
  const parts = await partsOf(words, partFlags);
  const message: Message = { messageId: randomUUID(), role: "ROLE_USER", parts, taskId, contextId };
  return { message, metadata: metadata === undefined ? undefined : metadataOf(metadata) };
}

function metadataOf(text: string): JsonObject {
  if (!text.trim().startsWith("{")) throw new Failure("USAGE", `--metadata must be a JSON object, such as '{"k":"v"}'`);
  return given("--metadata is not JSON", () => JSON.parse(text));
}
