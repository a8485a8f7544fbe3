/** The four operations on a task's webhooks. */
import { A2AError, invalidField, taskNotFound, taskRefuses } from "../../protocol/errors.ts";
import type { Service } from "../../protocol/operations.ts";
import type { TaskPushNotificationConfig as Config } from "../../protocol/schema-requests.ts";
import type { Change } from "../../store/ports/index.ts";
import { uuidFrom } from "../../system/ids.ts";
import { Serial } from "../../system/serial.ts";
import type { Carrier } from "../../telemetry/spans.ts";
import type { Call, TaskContext } from "../context.ts";
import { ownHead } from "../ownership.ts";
import { addWebhook } from "../transitions.ts";
import { receiverOf } from "./receiver.ts";

const LONGEST_VALUE = 8192;

/** Refuses a webhook that could never be called. `prefix` is where it sits in the request. */
export async function checkWebhook(
  context: TaskContext,
  { url, token, authentication }: Config,
  prefix: string,
): Promise<void> {
  const headers = { token, "authentication.credentials": authentication?.credentials };
  for (const [field, value = ""] of Object.entries(headers)) {
    if (value.length > LONGEST_VALUE || /[^\x20-\x7e]/.test(value)) {
      throw invalidField(
        prefix + field,
        `must be at most ${LONGEST_VALUE} printable ASCII characters, since it is sent as a header`,
      );
    }
  }
  if (authentication && !/^[\w!#$%&'*+.^`|~-]{1,64}$/.test(authentication.scheme)) {
    throw invalidField(`${prefix}authentication.scheme`, "must be an HTTP authentication scheme, such as Bearer");
  }
  const target = url.length > LONGEST_VALUE ? null : URL.parse(url);
  if (!target || !/^https?:$/.test(target.protocol) || target.hostname.length > 253)
    throw invalidField(`${prefix}url`, "must be an http or https URL");
  if (target.username || target.password)
    throw invalidField(`${prefix}url`, "must hold no credentials: put them in authentication");
  await context.outbound.check(target).catch((error: Error) => {
    throw invalidField(`${prefix}url`, `cannot be used: ${error.message}`);
  });
}

type Stored = NonNullable<Change["webhook"]>;

/** Runs `write`, which adds `webhook` to an existing task, if the task has room for it. */
export async function withRoomForWebhook<T>(
  context: TaskContext,
  taskId: string,
  webhook: Stored,
  write: () => Promise<T>,
): Promise<T> {
  const all = await context.store.webhooks(taskId);
  const replaced = all.find(({ id }) => id === webhook.id);
  if (!replaced && all.length >= context.limits.webhooks)
    throw taskRefuses(taskId, `has ${all.length} webhooks, and can have no more. Delete one first.`);
  const written = await write();
  if (written && replaced && replaced.config !== webhook.config) await restart(context, taskId, webhook.id);
  return written;
}

/** A repeat of a message may name another webhook than the first did. Its sender would wait for that in vain. */
export async function addWebhookOfRepeat(
  context: TaskContext,
  taskId: string,
  config: Config,
  call: Call,
): Promise<void> {
  const { store, log } = context;
  await checkWebhook(context, config, "configuration.taskPushNotificationConfig.");
  const webhook = storedWebhook(taskId, config, call);
  if ((await store.webhooks(taskId)).some(({ id }) => id === webhook.id)) return;
  await withRoomForWebhook(context, taskId, webhook, () => log.commit(addWebhook(taskId, webhook)));
}

/** Fences off a delivery that still has the old address and credentials, and ends the wait that their failures earned. */
async function restart({ store }: TaskContext, taskId: string, id: string): Promise<void> {
  for (;;) {
    const current = (await store.webhooks(taskId)).find((webhook) => webhook.id === id);
    if (!current) return;
    const { fence, position } = current;
    const [done] = await store.updateWebhooks([
      { taskId, id, ifFence: fence, position, failures: 0, failingSince: 0, dueIn: "idle" },
    ]);
    if (done) return;
  }
}

/** A webhook without an id gets one from its content, so that registering it twice does not deliver everything twice. */
export function storedWebhook(taskId: string, config: Config, { owner, version, trace }: Call): Stored {
  const { url, token, authentication, id = uuidFrom(JSON.stringify([taskId, url, token, authentication])) } = config;
  return {
    id,
    receiver: receiverOf(url, owner),
    config: JSON.stringify({ tenant: config.tenant, id, taskId, url, token, authentication, version, trace }),
  };
}

export type StoredConfig = Config & { id: string; version?: string; trace?: Carrier };

/** `undefined` if it is damaged. The parser's error is dropped, since it quotes the text, which holds credentials. */
export function readConfig(stored: string): StoredConfig | undefined {
  try {
    const config: StoredConfig = JSON.parse(stored);
    return URL.canParse(config.url) ? config : undefined;
  } catch {
    return undefined;
  }
}

/** What a caller is shown of a stored webhook. */
function shown({ version: _, trace: __, ...config }: StoredConfig): Config & { id: string } {
  return config;
}

export type WebhookOperations = Pick<
  Service<Call>,
  | "createTaskPushNotificationConfig"
  | "getTaskPushNotificationConfig"
  | "listTaskPushNotificationConfigs"
  | "deleteTaskPushNotificationConfig"
>;

export function webhookOperations(context: TaskContext, onCreated: () => void): WebhookOperations {
  const { store, log } = context;
  /** The new webhooks of one task take turns, so that a burst cannot pass the limit. */
  const serial = new Serial();

  async function configsOf(taskId: string, { owner }: Call): Promise<(Config & { id: string })[]> {
    await ownHead(store, taskId, owner);
    return (await store.webhooks(taskId))
      .toSorted((a, b) => (a.id < b.id ? -1 : 1))
      .flatMap(({ config }) => readConfig(config) ?? [])
      .map(shown);
  }

  return {
    async createTaskPushNotificationConfig(config, call) {
      const { taskId } = config;
      if (!taskId) throw invalidField("taskId", "is required");
      await ownHead(store, taskId, call.owner);
      await checkWebhook(context, config, "");
      const webhook = storedWebhook(taskId, config, call);
      const add = (): Promise<unknown> =>
        withRoomForWebhook(context, taskId, webhook, () => log.commit(addWebhook(taskId, webhook)));
      if (!(await serial.run(taskId, add))) throw taskNotFound(taskId);
      onCreated();
      return shown(JSON.parse(webhook.config));
    },

    async getTaskPushNotificationConfig({ taskId, id }, call) {
      const config = (await configsOf(taskId, call)).find((each) => each.id === id);
      if (config) return config;
      throw new A2AError("TASK_NOT_FOUND", `Task ${taskId} has no webhook ${JSON.stringify(id)}`, {
        metadata: { taskId },
      });
    },

    // The page token is the id of the last webhook of the page before.
    async listTaskPushNotificationConfigs({ taskId, pageSize, pageToken = "" }, call) {
      if (pageSize !== undefined && pageSize < 0) throw invalidField("pageSize", "must not be negative");
      const rest = (await configsOf(taskId, call)).filter(({ id }) => id > pageToken);
      const configs = rest.slice(0, pageSize);
      return { configs, nextPageToken: rest.length > configs.length ? (configs.at(-1)?.id ?? "") : "" };
    },

    async deleteTaskPushNotificationConfig({ taskId, id }, call) {
      await ownHead(store, taskId, call.owner);
      await store.deleteWebhook(taskId, id);
      return {};
    },
  };
}
