import { A2AError, taskNotFound } from "../../protocol/errors.ts";
import type { Message } from "../../protocol/schema.ts";
import type { SendMessageRequest } from "../../protocol/schema-requests.ts";
import type { Call } from "../../tasks/context.ts";
import { owns } from "../../tasks/ownership.ts";
import type { Loaded } from "../../tasks/read.ts";
import { addWebhookOfRepeat } from "../../tasks/webhooks/configs.ts";
import { mayAnswer } from "../access.ts";
import type { Core } from "../core.ts";

/** What a repeated message is answered with: the reply or the task that its receipt's value stands for. */
export async function answerToRepeat(
  core: Core,
  request: SendMessageRequest,
  call: Call,
  value: string,
): Promise<{ reply: Message } | Loaded> {
  if (value.startsWith("{")) return { reply: JSON.parse(value) };
  const webhook = request.configuration?.taskPushNotificationConfig;
  const [head] = webhook ? await core.store.heads([value]) : [];
  // Before the task is read, so that no event falls between the reply and the webhook.
  if (webhook && head && owns(call.owner, head)) await addWebhookOfRepeat(core, value, webhook, call);
  const loaded = await core.log.load(value);
  if (loaded) {
    if (await mayAnswer(core, loaded, call)) return loaded;
    throw taskNotFound(value);
  }
  throw new A2AError(
    "TASK_NOT_FOUND",
    `This message was already handled by task ${value}, which has been deleted. To run it again, give it a new messageId.`,
    { metadata: { taskId: value } },
  );
}
