import { isTerminal } from "../../protocol/states.ts";
import { failUnless, skipUnless } from "../assertions.ts";
import { type ConformanceCheck, must } from "../check.ts";
import { codeOf, freshId, type Probe } from "../probe.ts";

function skipUnlessWebhooks({ options }: Probe): void {
  skipUnless(options.card.capabilities.pushNotifications, "The card declares no push notifications");
}

export const WEBHOOKS: ConformanceCheck[] = [
  must(
    "webhook",
    "3.1.7",
    "A webhook is kept until it is deleted",
    "Create, get, list and delete from one store",
    async (probe) => {
      skipUnlessWebhooks(probe);
      const { id: taskId, status } = (await probe.sample()).value;
      const url = probe.options.webhookUrl;
      const asked = { taskId, id: freshId() };
      // If the answer is lost, the webhook may exist all the same.
      probe.webhooks.add(asked);
      const exchange = await probe.call("createTaskPushNotificationConfig", { ...asked, url });
      probe.webhooks.delete(asked);
      const refusal = exchange.error?.message;
      skipUnless(
        codeOf(exchange) !== "INVALID_PARAMS",
        `The agent refuses the webhook (${refusal}). Give a URL that it takes.`,
      );
      const isLate = isTerminal(status.state) && codeOf(exchange) === "UNSUPPORTED_OPERATION";
      skipUnless(!isLate, "The agent takes no webhook for a finished task");
      const { id } = probe.read("createTaskPushNotificationConfig", exchange).value;
      const webhook = { taskId, id: id ?? asked.id };
      probe.webhooks.add(webhook);
      failUnless(id, exchange, "The webhook has no id");
      const got = await probe.call("getTaskPushNotificationConfig", webhook);
      skipUnless(
        !(isTerminal(status.state) && codeOf(got) === "TASK_NOT_FOUND"),
        "The agent keeps no webhook of a finished task",
      );
      failUnless(probe.read("getTaskPushNotificationConfig", got).value.url === url, got, "It has another url");
      const all = await probe.ask("listTaskPushNotificationConfigs", { taskId });
      failUnless(
        all.value.configs.some((each) => each.id === id),
        all.exchange,
        "The list lacks it",
      );
      const deleted = await probe.call("deleteTaskPushNotificationConfig", webhook);
      failUnless(!deleted.error, deleted, "It cannot be deleted");
      const gone = await probe.call("getTaskPushNotificationConfig", webhook);
      failUnless(gone.error, gone, "It is still there after its deletion");
      probe.webhooks.delete(webhook);
    },
  ),
  must(
    "webhook-unknown",
    "3.1.8",
    "An unknown webhook is not found",
    "Answer with TaskNotFoundError",
    async (probe) => {
      skipUnlessWebhooks(probe);
      const taskId = (await probe.sample()).value.id;
      await probe.refuses(["TASK_NOT_FOUND"], "getTaskPushNotificationConfig", { taskId, id: freshId() });
    },
  ),
  must("webhook-unknown-task", "3.1.9", "An unknown task has no webhooks", "Answer with TaskNotFoundError", (probe) => {
    skipUnlessWebhooks(probe);
    return probe.refuses(["TASK_NOT_FOUND"], "listTaskPushNotificationConfigs", { taskId: freshId() });
  }),
  must(
    "no-webhooks",
    "3.3.4",
    "Undeclared webhooks are refused",
    "Declare them, or answer with PushNotificationNotSupportedError",
    (probe) => {
      skipUnless(!probe.options.card.capabilities.pushNotifications, "The card declares push notifications");
      const [taskId = freshId()] = probe.tasks.keys();
      return probe.refuses(["PUSH_NOTIFICATION_NOT_SUPPORTED"], "listTaskPushNotificationConfigs", { taskId });
    },
  ),
];
