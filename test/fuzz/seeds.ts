/** Valid documents that use every kind of field. Their hosts are reserved names. */
export const ID = "0193a5c2-7b1e-7000-8000-000000000001";
export const URL_OF_AGENT = "https://agent.test";
const STRUCTURED = "https://github.com/a2aproject/experimental-ext-structured-input/tree/main/v1";
const timestamp = "2030-02-28T09:00:00.5+02:00";
const metadata = { k: [1, null, { deep: true }] };

export const schema = {
  type: "object",
  description: "An order",
  properties: {
    sku: { type: "string", pattern: "^(?<kind>[A-Z]+)-\\d{1,3}$", maxLength: 9, format: "email", default: "X-1" },
    size: { enum: ["s", 2, null] },
    lines: {
      type: "array",
      prefixItems: [{ const: 1 }],
      minItems: 1,
      items: { $ref: "#/$defs/line" },
      uniqueItems: true,
    },
    note: { anyOf: [{ type: ["string", "null"] }, { allOf: [{ $ref: "#" }] }] },
  },
  required: ["sku"],
  additionalProperties: false,
  $defs: { line: { type: "integer", minimum: 0, multipleOf: 1 } },
};
export const flatSchema = {
  type: "object",
  properties: { ok: { type: "boolean", title: "OK" }, tags: { type: "array", items: { enum: ["a", "b"] } } },
  required: ["ok"],
};

export const parts = [
  { text: "hello", metadata },
  { raw: "AAEC/w==", filename: "a.bin", mediaType: "image/png" },
  { url: "https://files.test/a", mediaType: "text/plain; charset=utf-8" },
  { data: { n: 1.5 } },
];
const said = { messageId: "m", contextId: ID, metadata, extensions: ["urn:x"] };
export const message = { ...said, role: "ROLE_USER", parts, referenceTaskIds: [ID] };
export const webhook = { id: "w", url: "https://hook.test/a", token: "t" };
export const send = {
  message,
  configuration: { acceptedOutputModes: ["text/*"], historyLength: 1, returnImmediately: false },
  metadata,
};
export const question = (data: unknown) => ({
  messageId: "q",
  role: "ROLE_AGENT",
  parts: [
    { text: "Sure?" },
    { data, metadata: { [STRUCTURED]: { type: "input_schema", id: "q", answer_from: "person" } } },
  ],
});
const status = { state: "TASK_STATE_INPUT_REQUIRED", timestamp, message: question(true) };
const artifact = { artifactId: "a", name: "n", parts };
const ids = { taskId: ID, contextId: ID };
export const task = { id: ID, contextId: ID, status, artifacts: [artifact], history: [message] };
export const events = [
  { task },
  { message },
  { artifactUpdate: { ...ids, artifact, append: true } },
  { statusUpdate: { ...ids, status } },
];

const parts03 = [
  { kind: "text", text: "hello", metadata },
  { kind: "file", file: { bytes: "AAEC/w==", name: "a.bin", mimeType: "image/png" } },
  { kind: "file", file: { uri: "https://files.test/a" } },
  { kind: "data", data: { value: 1 }, metadata: { data_part_compat: true } },
];
export const message03 = { ...said, kind: "message", role: "user", parts: parts03 };
const status03 = { state: "input-required", timestamp, message: message03 };
export const task03 = {
  kind: "task",
  id: ID,
  contextId: ID,
  status: status03,
  artifacts: [{ ...artifact, parts: parts03 }],
};
export const events03 = [
  task03,
  message03,
  { kind: "artifact-update", ...ids, artifact: task03.artifacts[0], append: true },
  { kind: "status-update", ...ids, status: status03, final: true },
];

const content = [
  { text: "hello", metadata },
  { file: { fileWithBytes: "AAEC/w==", mimeType: "image/png" } },
  { data: { data: { n: 1 } } },
];
export const protoMessage03 = { ...said, role: "ROLE_USER", content };
export const protoTask03 = {
  id: ID,
  status: { state: "TASK_STATE_CANCELLED", timestamp, message: protoMessage03 },
  artifacts: [{ artifactId: "a", parts: content }],
};

const skill = { id: "order", name: "Order", description: "Orders", tags: ["oasf:a/b"], examples: ["one"] };
const described = {
  name: "Café agent",
  description: "Sells coffee",
  version: "1.0.0",
  provider: { url: "https://maker.test", organization: "Maker" },
  defaultInputModes: ["text/plain"],
  defaultOutputModes: ["*/*"],
};
const flows = { clientCredentials: { tokenUrl: "https://issuer.test/token", scopes: { read: "Reads" } } };
export const card = {
  ...described,
  supportedInterfaces: [
    { url: URL_OF_AGENT, protocolBinding: "JSONRPC", protocolVersion: "1.0", tenant: "t" },
    { url: "agent.test:443", protocolBinding: "GRPC", protocolVersion: "1.0" },
  ],
  capabilities: {
    streaming: true,
    extensions: [
      { uri: "urn:holdfast:repeats", params: { seconds: 600, messageIds: "uuid", epoch: "e" } },
      {
        uri: "https://a2a-protocol.org/extensions/media-type-schemas/v1",
        params: { schemas: [{ mediaType: "application/x+json", schema: flatSchema }] },
      },
    ],
  },
  securitySchemes: {
    oauth: { oauth2SecurityScheme: { flows } },
    key: { apiKeySecurityScheme: { location: "header", name: "k" } },
  },
  skills: [
    {
      ...skill,
      inputModes: ["application/x+json"],
      securityRequirements: [{ schemes: { oauth: { list: ["read"] } } }],
    },
  ],
  signatures: [{ protected: "eyJhbGciOiJFUzI1NiIsImtpZCI6ImsifQ", signature: "AAAA", header: {} }],
};
export const card02 = {
  ...described,
  url: URL_OF_AGENT,
  capabilities: {},
  authentication: { schemes: ["Bearer"] },
  skills: [skill],
};
export const card03 = {
  ...described,
  url: URL_OF_AGENT,
  protocolVersion: "0.3.0",
  preferredTransport: "HTTP+JSON",
  additionalInterfaces: [{ url: URL_OF_AGENT, transport: "JSONRPC" }],
  capabilities: { streaming: true },
  securitySchemes: { oauth: { type: "oauth2", flows }, key: { type: "apiKey", in: "header", name: "k" } },
  skills: [{ ...skill, security: [{ oauth: ["read"] }] }],
};
