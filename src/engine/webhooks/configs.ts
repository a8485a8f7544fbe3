/** The four operations on a task's webhooks. */
import { A2AError, invalidField } from "../../protocol/errors.ts";
import type { RequestOf, ResponseOf } from "../../protocol/operations.ts";
import type { TaskPushNotificationConfig as Config } from "../../protocol/schema-requests.ts";
import type { Change } from "../../store/port.ts";
import { headFor } from "../access.ts";
import type { Call, Core } from "../core.ts";
import { uuidFrom } from "../stamps.ts";

const LONGEST_VALUE = 8192;

/** Refuses a webhook that could never be called. `prefix` is where it sits in the request. */
export async function checkWebhook(core: Core, { url, token, authentication }: Config, prefix: string): Promise<void> {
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
  await core.outbound.check(target).catch((error: Error) => {
    throw invalidField(`${prefix}url`, `cannot be used: ${error.message}`);
  });
}

export async function checkRoom({ store, limits }: Core, taskId: string, id: string): Promise<void> {
  const others = (await store.webhooks(taskId)).filter((webhook) => webhook.id !== id);
  if (others.length < limits.webhooks) return;
  throw new A2AError(
    "UNSUPPORTED_OPERATION",
    `Task ${taskId} has ${others.length} webhooks, and can have no more. Delete one first.`,
  );
}

/** A webhook without an id gets one from its content, so that registering it twice does not deliver everything twice. */
export function storedWebhook(taskId: string, config: Config): NonNullable<Change["webhook"]> {
  const { url, token, authentication, id = uuidFrom(JSON.stringify([taskId, url, token, authentication])) } = config;
  return {
    id,
    origin: new URL(url).origin,
    config: JSON.stringify({ tenant: config.tenant, id, taskId, url, token, authentication }),
  };
}

export async function createWebhook(core: Core, config: Config, call: Call): Promise<Config> {
  const { taskId } = config;
  if (!taskId) throw invalidField("taskId", "is required");
  await headFor(core, taskId, call);
  await checkWebhook(core, config, "");
  const webhook = storedWebhook(taskId, config);
  for (;;) {
    await checkRoom(core, taskId, webhook.id);
    if (await core.log.write({ taskId, webhook, entries: [] })) return JSON.parse(webhook.config);
    await headFor(core, taskId, call);
  }
}

async function configsOf(core: Core, taskId: string, call: Call): Promise<(Config & { id: string })[]> {
  await headFor(core, taskId, call);
  const webhooks = await core.store.webhooks(taskId);
  return webhooks.toSorted((a, b) => (a.id < b.id ? -1 : 1)).map(({ config }) => JSON.parse(config));
}

export async function getWebhook(
  core: Core,
  { taskId, id }: RequestOf<"getTaskPushNotificationConfig">,
  call: Call,
): Promise<Config> {
  const config = (await configsOf(core, taskId, call)).find((each) => each.id === id);
  if (config) return config;
  throw new A2AError("TASK_NOT_FOUND", `Task ${taskId} has no webhook ${JSON.stringify(id)}`, { metadata: { taskId } });
}

/** The page token is the id of the last webhook of the page before. */
export async function listWebhooks(
  core: Core,
  { taskId, pageSize, pageToken = "" }: RequestOf<"listTaskPushNotificationConfigs">,
  call: Call,
): Promise<ResponseOf<"listTaskPushNotificationConfigs">> {
  if (pageSize !== undefined && pageSize < 0) throw invalidField("pageSize", "must not be negative");
  const rest = (await configsOf(core, taskId, call)).filter(({ id }) => id > pageToken);
  const configs = rest.slice(0, pageSize);
  return { configs, nextPageToken: rest.length > configs.length ? (configs.at(-1)?.id ?? "") : "" };
}

export async function deleteWebhook(
  core: Core,
  { taskId, id }: RequestOf<"deleteTaskPushNotificationConfig">,
  call: Call,
): Promise<object> {
  await headFor(core, taskId, call);
  await core.store.deleteWebhook(taskId, id);
  return {};
}
