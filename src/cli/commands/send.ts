import {
  type AnswerSource,
  type JsonObject,
  type Part,
  type SendMessageRequest,
  SkillError,
  type StreamResponse,
} from "../../client/node.ts";
import { jsonIn, parseJson } from "../../protocol/index.ts";
import { asAnswer } from "../calling/answer.ts";
import type { AgentFlags } from "../calling/connection.ts";
import { requirePush, sendAndFollow } from "../calling/follow.ts";
import { showOutcome } from "../calling/outcome.ts";
import { type PartFlag, partsOf } from "../calling/parts.ts";
import { durationFlag } from "../calling/with-agent.ts";
import { CliError, orUsageError } from "../errors.ts";
import { hide } from "../secrets.ts";

interface SendFlags extends AgentFlags {
  taskId?: string;
  contextId?: string;
  metadata?: string;
  async?: boolean;
  wait?: boolean;
  pollInterval: string;
  skill?: string;
  answeredBy?: AnswerSource;
  webhook?: string;
  webhookToken?: string;
}

export async function send(words: string[], partFlags: PartFlag[], flags: SendFlags): Promise<void> {
  const request = requestOf(await partsOf(words, partFlags), flags);
  const { message } = request;
  const interval = durationFlag("--poll-interval", flags.pollInterval);
  const { skill, taskId, stream } = flags;
  await showOutcome(flags, { live: stream }, async (client, call, emit) => {
    if (flags.webhook) requirePush(client);
    if (skill !== undefined) {
      const paused = new AbortController();
      const onEvent = (event: StreamResponse): void => {
        emit(event);
        // A stream may stay open while its task waits for an authorization.
        if (event.statusUpdate?.status.state === "TASK_STATE_AUTH_REQUIRED") paused.abort();
      };
      const signal = AbortSignal.any([call.signal, paused.signal]);
      const webhook = request.configuration?.taskPushNotificationConfig;
      const options = { signal, onEvent, webhook, contextId: message.contextId, requestMetadata: request.metadata };
      await client.skill(skill, inputOf(message.parts), options).catch((error: unknown) => {
        // A task that fails or asks a question is a result.
        if (!(error instanceof SkillError || paused.signal.aborted)) throw error;
      });
      return;
    }
    if (taskId) {
      const isTyped = process.stdin.isTTY && process.stdout.isTTY && partFlags.length === 0;
      const by = flags.answeredBy ?? (isTyped ? "person" : undefined);
      message.parts = await asAnswer(client, taskId, message.parts, { ...call, by });
    }
    // Where both are set, `async` is a configured default, and the flag wins.
    if (flags.async && !flags.wait && !stream) {
      const configuration = { ...request.configuration, returnImmediately: true };
      return emit(await client.sendMessage({ ...request, configuration }, call));
    }
    for await (const event of sendAndFollow(client, request, { call, interval })) emit(event);
  });
}

/** A lone data part or a typed JSON object is the skill's input. Anything else is content for a skill without a schema. */
function inputOf(parts: Part[]): unknown {
  const [part, another] = parts;
  if (!part || another) return part && parts;
  const spelled = /^\s*[[{]/.test(part.text ?? "") ? jsonIn(part.text) : undefined;
  return part.data ?? spelled ?? part.text ?? parts;
}

function requestOf(parts: Part[], flags: SendFlags): SendMessageRequest {
  const { taskId, contextId, metadata, webhook: url, webhookToken: token } = flags;
  hide(token);
  // An unset shell variable would otherwise start a new task in place of answering one.
  if (taskId === "") throw new CliError("USAGE", "--task-id is empty");
  if (token !== undefined && url === undefined) throw new CliError("USAGE", "--webhook-token needs --webhook");
  if (parts.length === 0 && flags.skill === undefined) {
    throw new CliError("USAGE", "There is nothing to send", {
      hint: "Give text, - for standard input, --file or --data.",
    });
  }
  return {
    message: { messageId: crypto.randomUUID(), role: "ROLE_USER", parts, taskId, contextId },
    metadata: metadata === undefined ? undefined : metadataOf(metadata),
    configuration: url === undefined ? undefined : { taskPushNotificationConfig: { url, token } },
  };
}

function metadataOf(text: string): JsonObject {
  if (!text.trim().startsWith("{"))
    throw new CliError("USAGE", `--metadata must be a JSON object, such as '{"k":"v"}'`);
  return orUsageError("--metadata is not JSON", () => parseJson(text) as JsonObject);
}
