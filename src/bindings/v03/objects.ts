/** Messages, tasks, events and sends. 0.3 has two spellings of them, which differ only as `Spelling` says. */
import { TaskState } from "../../protocol/schema.ts";
import { isSettled, stateInWords } from "../../protocol/states.ts";
import { between, type Fields, fieldsOf, list, type Mapping, object, renamed, same } from "./mapping.ts";
import { jsonPart, protoPart } from "./parts.ts";

interface Mappings {
  readonly part: Mapping;
  readonly state: Mapping;
  /** The fields of a message that differ. */
  readonly message: Parameters<typeof object>[0];
  /** The field of a send's configuration that holds its webhook. */
  readonly webhook: string;
  /** Whether a configuration that does not say `blocking` blocks. */
  readonly blocks: boolean;
  /** The field by which an object says what it is. */
  kind(kind: string): Fields;
}

const STATES = TaskState.names as readonly TaskState[];
const SETTLED = new Set<unknown>(STATES.filter(isSettled));

/** Whether a status update is the last event of a 0.3 stream: at the task's end, or at a question. */
export function isFinal(statusUpdate: unknown): boolean {
  return SETTLED.has(fieldsOf(fieldsOf(statusUpdate).status).state);
}

/** 1.0 has one scheme where 0.3 lists those that the receiver accepts. */
const firstScheme: Mapping = { up: (old) => (Array.isArray(old) ? old[0] : old), down: (scheme) => [scheme] };

export const webhook = object({
  id: same,
  url: same,
  token: same,
  authentication: object({ scheme: ["schemes", firstScheme], credentials: same }),
});

function objectsIn(spelling: Mappings): Record<"task" | "event" | "send", Mapping> {
  const { kind, blocks } = spelling;
  const ids = { taskId: same, contextId: same, metadata: same };
  const message = object({ messageId: same, ...ids, ...spelling.message, extensions: same }, () => kind("message"));
  const status = object({ state: spelling.state, message, timestamp: same });
  const parts = list(spelling.part);
  const artifact = object({ artifactId: same, name: same, description: same, parts, metadata: same, extensions: same });
  const task = object(
    { id: same, contextId: same, status, artifacts: list(artifact), history: list(message), metadata: same },
    () => kind("task"),
  );
  const event = object({
    task,
    message,
    statusUpdate: object({ ...ids, status }, (update) => ({ ...kind("status-update"), final: isFinal(update) })),
    artifactUpdate: object({ ...ids, artifact, append: same, lastChunk: same }, () => kind("artifact-update")),
  });
  const negated = (value: unknown): unknown => (typeof value === "boolean" ? !value : value);
  // 0.2 requires the list of modes, and agents differ in what they do unless `blocking` is said.
  const defaults = (): Fields => ({ acceptedOutputModes: [], blocking: true });
  const given = object(
    {
      acceptedOutputModes: same,
      historyLength: same,
      taskPushNotificationConfig: [spelling.webhook, webhook],
      returnImmediately: ["blocking", { up: negated, down: negated }],
    },
    defaults,
  );
  const configuration = between((old) => given.up({ ...old, blocking: old.blocking ?? blocks }), given.down);
  const send = object({ message, configuration, metadata: same }, () => ({ configuration: defaults() }));
  return { task, event, send };
}

const json = objectsIn({
  part: jsonPart,
  state: renamed({
    ...Object.fromEntries(STATES.map((state) => [state, stateInWords(state).replace(" ", "-")])),
    TASK_STATE_UNSPECIFIED: "unknown",
  }),
  message: { role: renamed({ ROLE_USER: "user", ROLE_AGENT: "agent" }), parts: list(jsonPart), referenceTaskIds: same },
  webhook: "pushNotificationConfig",
  blocks: true,
  kind: (kind) => ({ kind }),
});

/** Its fields tell what an event is, also where `kind` is left out. */
function keyOf({ parts, artifact, status, id, kind }: Fields): string {
  if (artifact) return "artifactUpdate";
  if (status) return kind === "status-update" || id === undefined ? "statusUpdate" : "task";
  return parts ? "message" : "unknown";
}

/** As JSON-RPC and webhooks spell them. An event stands bare there, where the proto puts it under a key. */
export const JSON_OBJECTS = {
  ...json,
  event: between(
    (old) => json.event.up({ [keyOf(old)]: old }),
    (event) => Object.values(fieldsOf(json.event.down(event)))[0],
  ),
};

/** As REST and gRPC spell them. Protobuf leaves out `blocking: false`, so there a configuration without it means that. */
export const PROTO_OBJECTS = objectsIn({
  part: protoPart,
  state: renamed({ TASK_STATE_CANCELED: "TASK_STATE_CANCELLED" }),
  message: { role: same, parts: ["content", list(protoPart)] },
  webhook: "pushNotification",
  blocks: false,
  kind: () => ({}),
});
