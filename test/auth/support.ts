import { bearer, type Client } from "holdfast-a2a";

/** The token `alice@acme+read+write` is the caller alice, of the tenant acme, with two scopes. */
export const spelledOut = bearer((token) => {
  const [who, ...scopes] = token.split("+");
  const [id, tenant] = who.split("@");
  return { id, tenant, scopes };
});

export const message = (fields = {}) => ({
  messageId: crypto.randomUUID(),
  role: "ROLE_USER" as const,
  parts: [{ text: "hello" }],
  ...fields,
});

/** "OK", or the error's code. */
export const outcome = (call: Promise<unknown>) =>
  call.then(
    () => "OK",
    (error) => error.code ?? error,
  );

export const dataOf = (task) => task.artifacts[0].parts[0].data;

export async function first<T>(events: AsyncIterable<T>) {
  for await (const event of events) return event;
}

export const WEBHOOK = { id: "w", url: "http://127.0.0.1:9/hook", token: "the owner's webhook secret" };

/** Every operation that names a task, in an order in which its owner can do them all to one that keeps asking. */
export const ON_A_TASK: Record<string, (client: Client, id: string, tenant?: string) => Promise<unknown>> = {
  getTask: (client, id, tenant) => client.getTask({ id, tenant }),
  subscribeToTask: (client, id, tenant) => first(client.subscribeToTask({ id, tenant })),
  sendMessage: (client, taskId, tenant) => client.sendMessage({ tenant, message: message({ taskId }) }),
  createTaskPushNotificationConfig: (client, taskId, tenant) =>
    client.createTaskPushNotificationConfig({ ...WEBHOOK, taskId, tenant }),
  getTaskPushNotificationConfig: (client, taskId, tenant) =>
    client.getTaskPushNotificationConfig({ taskId, id: WEBHOOK.id, tenant }),
  listTaskPushNotificationConfigs: (client, taskId, tenant) =>
    client.listTaskPushNotificationConfigs({ taskId, tenant }),
  deleteTaskPushNotificationConfig: (client, taskId, tenant) =>
    client.deleteTaskPushNotificationConfig({ taskId, id: WEBHOOK.id, tenant }),
  sendStreamingMessage: (client, taskId, tenant) =>
    first(client.sendStreamingMessage({ tenant, message: message({ taskId }) })),
  cancelTask: (client, id, tenant) => client.cancelTask({ id, tenant }),
};
