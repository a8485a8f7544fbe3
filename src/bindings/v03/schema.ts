/**
 * The messages of A2A 0.3's proto, with the three fields that the official Python SDK has added: a part's metadata, a
 * file's name and a card's icon. Nothing is stated as required, since the translated message is validated.
 */
import { AgentExtension, SecurityRequirement, SecurityScheme } from "../../protocol/schema-card.ts";
import {
  bool,
  bytes,
  choice,
  enumOf,
  explicit,
  int32,
  listOf,
  mapOf,
  message,
  plain,
  string,
  struct,
  timestamp,
} from "../../protocol/shape.ts";

const strings = listOf(string);
const text = (number: number): ReturnType<typeof plain<string>> => plain(number, string);

const parts = listOf(
  message({
    text: choice(1, string),
    file: choice(
      2,
      message({ fileWithUri: choice(1, string), fileWithBytes: choice(2, bytes), mimeType: text(3), name: text(4) }),
    ),
    data: choice(3, message({ data: plain(1, struct) })),
    metadata: plain(4, struct),
  }),
);

const Message = message({
  messageId: text(1),
  contextId: text(2),
  taskId: text(3),
  role: plain(4, enumOf("ROLE_UNSPECIFIED", "ROLE_USER", "ROLE_AGENT")),
  content: plain(5, parts),
  metadata: plain(6, struct),
  extensions: plain(7, strings),
});

const Artifact = message({
  artifactId: text(1),
  name: text(3),
  description: text(4),
  parts: plain(5, parts),
  metadata: plain(6, struct),
  extensions: plain(7, strings),
});

const TaskState = enumOf(
  "TASK_STATE_UNSPECIFIED",
  "TASK_STATE_SUBMITTED",
  "TASK_STATE_WORKING",
  "TASK_STATE_COMPLETED",
  "TASK_STATE_FAILED",
  "TASK_STATE_CANCELLED",
  "TASK_STATE_INPUT_REQUIRED",
  "TASK_STATE_REJECTED",
  "TASK_STATE_AUTH_REQUIRED",
);
const status = plain(
  3,
  message({ state: plain(1, TaskState), message: plain(2, Message), timestamp: plain(3, timestamp) }),
);

export const Task = message({
  id: text(1),
  contextId: text(2),
  status,
  artifacts: plain(4, listOf(Artifact)),
  history: plain(5, listOf(Message)),
  metadata: plain(6, struct),
});

const ids = { taskId: text(1), contextId: text(2) };

/** A send's response is this message's first two fields. */
export const StreamResponse = message({
  task: choice(1, Task),
  message: choice(2, Message),
  statusUpdate: choice(3, message({ ...ids, status, final: plain(4, bool), metadata: plain(5, struct) })),
  artifactUpdate: choice(
    4,
    message({
      ...ids,
      artifact: plain(3, Artifact),
      append: plain(4, bool),
      lastChunk: plain(5, bool),
      metadata: plain(6, struct),
    }),
  ),
});

const PushNotificationConfig = message({
  id: text(1),
  url: text(2),
  token: text(3),
  authentication: plain(4, message({ schemes: plain(1, strings), credentials: text(2) })),
});

export const SendMessageRequest = message({
  message: plain(1, Message),
  configuration: plain(
    2,
    message({
      acceptedOutputModes: plain(1, strings),
      pushNotification: plain(2, PushNotificationConfig),
      historyLength: plain(3, int32),
      blocking: plain(4, bool),
    }),
  ),
  metadata: plain(3, struct),
});

/** Any request that names a task or a webhook. Only GetTask has the second field. */
export const NamingRequest = message({ name: text(1), historyLength: explicit(2, int32) });

export const Webhook = message({ name: text(1), pushNotificationConfig: plain(2, PushNotificationConfig) });
const creation = { parent: text(1), configId: text(2), config: plain(3, Webhook) };
export const CreateWebhookRequest = message(creation);
/** Over REST, clients post that request or only its `config`. The last two fields never travel as protobuf. */
export const CreateWebhookBody = message({
  ...creation,
  pushNotificationConfig: plain(4, PushNotificationConfig),
  taskId: text(5),
});
export const ListWebhooksRequest = message({ parent: text(1), pageSize: plain(2, int32), pageToken: text(3) });
export const ListWebhooksResponse = message({ configs: plain(1, listOf(Webhook)), nextPageToken: text(2) });

const requirements = listOf(SecurityRequirement);

const AgentSkill = message({
  id: text(1),
  name: text(2),
  description: text(3),
  tags: plain(4, strings),
  examples: plain(5, strings),
  inputModes: plain(6, strings),
  outputModes: plain(7, strings),
  security: plain(8, requirements),
});

export const AgentCard = message({
  name: text(1),
  description: text(2),
  url: text(3),
  provider: plain(4, message({ url: text(1), organization: text(2) })),
  version: text(5),
  documentationUrl: text(6),
  capabilities: plain(
    7,
    message({
      streaming: plain(1, bool),
      pushNotifications: plain(2, bool),
      extensions: plain(3, listOf(AgentExtension)),
    }),
  ),
  securitySchemes: plain(8, mapOf(SecurityScheme)),
  security: plain(9, requirements),
  defaultInputModes: plain(10, strings),
  defaultOutputModes: plain(11, strings),
  skills: plain(12, listOf(AgentSkill)),
  supportsAuthenticatedExtendedCard: plain(13, bool),
  preferredTransport: text(14),
  additionalInterfaces: plain(15, listOf(message({ url: text(1), transport: text(2) }))),
  protocolVersion: text(16),
  signatures: plain(17, listOf(message({ protected: text(1), signature: text(2), header: plain(3, struct) }))),
  iconUrl: text(18),
});
