/** The .proto files that reflection serves. A2A's is made from the same shapes as the codec. */
import descriptor from "protobufjs/ext/descriptor.js";
import { OPERATIONS } from "../../protocol/operations.ts";
import { Empty } from "../../protocol/schema-requests.ts";
import type { MessageShape, NamedField, Shape } from "../../protocol/shape.ts";
import { SERVICE } from "./service.ts";

const PACKAGE = SERVICE.slice(0, SERVICE.lastIndexOf("."));

/** The specification's name for the message or the enum in each field. A name with its message comes first. */
const TYPE_NAMES: Readonly<Record<string, string>> = {
  "ListTasksRequest.status": "TaskState",
  status: "TaskStatus",
  state: "TaskState",
  role: "Role",
  task: "Task",
  tasks: "Task",
  message: "Message",
  history: "Message",
  parts: "Part",
  artifact: "Artifact",
  artifacts: "Artifact",
  statusUpdate: "TaskStatusUpdateEvent",
  artifactUpdate: "TaskArtifactUpdateEvent",
  configuration: "SendMessageConfiguration",
  taskPushNotificationConfig: "TaskPushNotificationConfig",
  configs: "TaskPushNotificationConfig",
  authentication: "AuthenticationInfo",
  supportedInterfaces: "AgentInterface",
  provider: "AgentProvider",
  capabilities: "AgentCapabilities",
  extensions: "AgentExtension",
  skills: "AgentSkill",
  signatures: "AgentCardSignature",
  securityRequirements: "SecurityRequirement",
  schemes: "StringList",
  securitySchemes: "SecurityScheme",
  apiKeySecurityScheme: "APIKeySecurityScheme",
  httpAuthSecurityScheme: "HTTPAuthSecurityScheme",
  oauth2SecurityScheme: "OAuth2SecurityScheme",
  openIdConnectSecurityScheme: "OpenIdConnectSecurityScheme",
  mtlsSecurityScheme: "MutualTlsSecurityScheme",
  flows: "OAuthFlows",
  authorizationCode: "AuthorizationCodeOAuthFlow",
  clientCredentials: "ClientCredentialsOAuthFlow",
  implicit: "ImplicitOAuthFlow",
  password: "PasswordOAuthFlow",
  deviceCode: "DeviceCodeOAuthFlow",
};

/** The requests and responses that are not named after their method. */
const MESSAGE_NAMES: Readonly<Record<string, string>> = {
  SendStreamingMessageRequest: "SendMessageRequest",
  SendStreamingMessageResponse: "StreamResponse",
  SubscribeToTaskResponse: "StreamResponse",
  GetTaskResponse: "Task",
  CancelTaskResponse: "Task",
  CreateTaskPushNotificationConfigRequest: "TaskPushNotificationConfig",
  CreateTaskPushNotificationConfigResponse: "TaskPushNotificationConfig",
  GetTaskPushNotificationConfigResponse: "TaskPushNotificationConfig",
  GetExtendedAgentCardResponse: "AgentCard",
};

const ONEOF_NAMES: Readonly<Record<string, string>> = { Part: "content", SecurityScheme: "scheme", OAuthFlows: "flow" };

type FieldType = { type: string; typeName?: string };

const messageType = (typeName: string): FieldType => ({ type: "TYPE_MESSAGE", typeName });
const STRING = { type: "TYPE_STRING" };
const SCALARS = {
  string: STRING,
  id: STRING,
  bytes: { type: "TYPE_BYTES" },
  bool: { type: "TYPE_BOOL" },
  int32: { type: "TYPE_INT32" },
  timestamp: messageType(".google.protobuf.Timestamp"),
  struct: messageType(".google.protobuf.Struct"),
  value: messageType(".google.protobuf.Value"),
};

function field(jsonName: string, number: number, type: FieldType, more?: object): object {
  const name = jsonName.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);
  return { name, jsonName, number, label: "LABEL_OPTIONAL", ...type, ...more };
}

const REPEATED = { label: "LABEL_REPEATED" };

function mapEntry(name: string, value: FieldType): object {
  return { name, field: [field("key", 1, STRING), field("value", 2, value)], options: { mapEntry: true } };
}

function enumOf(name: string, values: readonly string[]): object {
  return { name, value: values.map((value, number) => ({ name: value, number })) };
}

const SECONDS_AND_NANOS = [field("seconds", 1, { type: "TYPE_INT64" }), field("nanos", 2, SCALARS.int32)];
const DURATION = {
  name: "google/protobuf/duration.proto",
  messageType: [{ name: "Duration", field: SECONDS_AND_NANOS }],
};

/** The files of google.protobuf that A2A imports. */
const WELL_KNOWN = [
  { name: "google/protobuf/empty.proto", messageType: [{ name: "Empty" }] },
  { name: "google/protobuf/timestamp.proto", messageType: [{ name: "Timestamp", field: SECONDS_AND_NANOS }] },
  {
    name: "google/protobuf/struct.proto",
    enumType: [enumOf("NullValue", ["NULL_VALUE"])],
    messageType: [
      {
        name: "Struct",
        field: [field("fields", 1, messageType(".google.protobuf.Struct.FieldsEntry"), REPEATED)],
        nestedType: [mapEntry("FieldsEntry", SCALARS.value)],
      },
      {
        name: "Value",
        oneofDecl: [{ name: "kind" }],
        field: Object.entries({
          nullValue: { type: "TYPE_ENUM", typeName: ".google.protobuf.NullValue" },
          numberValue: { type: "TYPE_DOUBLE" },
          stringValue: STRING,
          boolValue: SCALARS.bool,
          structValue: SCALARS.struct,
          listValue: messageType(".google.protobuf.ListValue"),
        }).map(([name, type], index) => field(name, index + 1, type, { oneofIndex: 0 })),
      },
      { name: "ListValue", field: [field("values", 1, SCALARS.value, REPEATED)] },
    ],
  },
];

const rpc = (name: string): FieldType => messageType(`.google.rpc.${name}`);

/** The details that an error carries. Without their description, grpcurl prints them in base64. */
const ERROR_DETAILS = {
  name: "google/rpc/error_details.proto",
  package: "google.rpc",
  dependency: ["google/protobuf/duration.proto"],
  messageType: [
    {
      name: "ErrorInfo",
      field: [
        field("reason", 1, STRING),
        field("domain", 2, STRING),
        field("metadata", 3, rpc("ErrorInfo.MetadataEntry"), REPEATED),
      ],
      nestedType: [mapEntry("MetadataEntry", STRING)],
    },
    {
      name: "BadRequest",
      field: [field("fieldViolations", 1, rpc("BadRequest.FieldViolation"), REPEATED)],
      nestedType: [{ name: "FieldViolation", field: [field("field", 1, STRING), field("description", 2, STRING)] }],
    },
    { name: "RetryInfo", field: [field("retryDelay", 1, messageType(".google.protobuf.Duration"))] },
  ],
};

const health = (name: string): string => `.grpc.health.v1.Health${name}`;
const HEALTH_STATUSES = ["UNKNOWN", "SERVING", "NOT_SERVING", "SERVICE_UNKNOWN"];

/** The description that comes with grpc-health-check misnames its map's entry, and grpcurl refuses it. */
const HEALTH = {
  name: "grpc/health/v1/health.proto",
  package: "grpc.health.v1",
  messageType: [
    { name: "HealthCheckRequest", field: [field("service", 1, STRING)] },
    {
      name: "HealthCheckResponse",
      field: [field("status", 1, { type: "TYPE_ENUM", typeName: health("CheckResponse.ServingStatus") })],
      enumType: [enumOf("ServingStatus", HEALTH_STATUSES)],
    },
    { name: "HealthListRequest" },
    {
      name: "HealthListResponse",
      field: [field("statuses", 1, messageType(health("ListResponse.StatusesEntry")), REPEATED)],
      nestedType: [mapEntry("StatusesEntry", messageType(health("CheckResponse")))],
    },
  ],
  service: [
    {
      name: "Health",
      method: [
        { name: "Check", inputType: health("CheckRequest"), outputType: health("CheckResponse") },
        { name: "List", inputType: health("ListRequest"), outputType: health("ListResponse") },
        {
          name: "Watch",
          inputType: health("CheckRequest"),
          outputType: health("CheckResponse"),
          serverStreaming: true,
        },
      ],
    },
  ],
};

/** Collects the messages and enums that the service's methods lead to. */
class Types {
  readonly messages = new Map<string, object>();
  readonly enums = new Map<string, object>();

  /** Gives the message's full name. */
  message(name: string, shape: MessageShape): string {
    if (shape === Empty) return ".google.protobuf.Empty";
    if (!this.messages.has(name)) this.messages.set(name, this.#describe(name, shape));
    return `.${PACKAGE}.${name}`;
  }

  #describe(name: string, { fields, choices }: MessageShape): object {
    const oneofDecl = choices.length > 0 ? [{ name: ONEOF_NAMES[name] ?? "payload" }] : [];
    const nestedType: object[] = [];
    const describeField = ({ name: fieldName, number, shape, presence }: NamedField): object => {
      const type = this.#typeOf(shape, TYPE_NAMES[`${name}.${fieldName}`] ?? TYPE_NAMES[fieldName] ?? fieldName);
      if (shape.kind === "list") return field(fieldName, number, type, REPEATED);
      if (shape.kind === "map") {
        const entry = `${fieldName.charAt(0).toUpperCase()}${fieldName.slice(1)}Entry`;
        nestedType.push(mapEntry(entry, type));
        return field(fieldName, number, messageType(`.${PACKAGE}.${name}.${entry}`), REPEATED);
      }
      if (presence === "choice") return field(fieldName, number, type, { oneofIndex: 0 });
      if (presence !== "explicit") return field(fieldName, number, type);
      // An optional field of proto3 is described as a oneof of its own.
      const oneofIndex = oneofDecl.push({ name: `_${fieldName}` }) - 1;
      return field(fieldName, number, type, { oneofIndex, proto3Optional: true });
    };
    return { name, field: fields.map(describeField), oneofDecl, nestedType };
  }

  /** For a list or a map, the type of its items. */
  #typeOf(shape: Shape, name: string): FieldType {
    switch (shape.kind) {
      case "list":
      case "map":
        return this.#typeOf(shape.item, name);
      case "message":
        return messageType(this.message(name, shape));
      case "enum":
        this.enums.set(name, enumOf(name, shape.names));
        return { type: "TYPE_ENUM", typeName: `.${PACKAGE}.${name}` };
      default:
        return SCALARS[shape.kind];
    }
  }
}

/** Each file as an encoded FileDescriptorProto. */
export function protoFiles(): Buffer[] {
  const types = new Types();
  const named = (name: string, shape: MessageShape): string => types.message(MESSAGE_NAMES[name] ?? name, shape);
  const methods = Object.values(OPERATIONS).map(({ method, request, response, streams }) => ({
    name: method,
    inputType: named(`${method}Request`, request),
    outputType: named(`${method}Response`, response),
    serverStreaming: streams,
  }));
  const a2a = {
    name: "a2a.proto",
    package: PACKAGE,
    dependency: WELL_KNOWN.map(({ name }) => name),
    messageType: [...types.messages.values()],
    enumType: [...types.enums.values()],
    service: [{ name: SERVICE.slice(PACKAGE.length + 1), method: methods }],
  };
  const { FileDescriptorProto } = descriptor;
  return [a2a, HEALTH, ERROR_DETAILS, DURATION, ...WELL_KNOWN].map((file) => {
    const message = FileDescriptorProto.fromObject({ package: "google.protobuf", syntax: "proto3", ...file });
    return Buffer.from(FileDescriptorProto.encode(message).finish());
  });
}
