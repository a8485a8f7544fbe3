/** The Agent Card of A2A 1.0.1. */
import {
  bool,
  choice,
  explicit,
  type Infer,
  listOf,
  mapOf,
  message,
  plain,
  required,
  string,
  struct,
} from "./shape.ts";

const strings = listOf(string);
/** A scope's name, and what it permits. */
const scopes = mapOf(string);

const OAuthFlows = message({
  authorizationCode: choice(
    1,
    message({
      authorizationUrl: required(1, string),
      tokenUrl: required(2, string),
      refreshUrl: plain(3, string),
      scopes: required(4, scopes),
      pkceRequired: plain(5, bool),
    }),
  ),
  clientCredentials: choice(
    2,
    message({ tokenUrl: required(1, string), refreshUrl: plain(2, string), scopes: required(3, scopes) }),
  ),
  implicit: choice(
    3,
    message({ authorizationUrl: plain(1, string), refreshUrl: plain(2, string), scopes: plain(3, scopes) }),
  ),
  password: choice(4, message({ tokenUrl: plain(1, string), refreshUrl: plain(2, string), scopes: plain(3, scopes) })),
  deviceCode: choice(
    5,
    message({
      deviceAuthorizationUrl: required(1, string),
      tokenUrl: required(2, string),
      refreshUrl: plain(3, string),
      scopes: required(4, scopes),
    }),
  ),
});

const description = plain(1, string);

export const SecurityScheme = message({
  apiKeySecurityScheme: choice(1, message({ description, location: required(2, string), name: required(3, string) })),
  httpAuthSecurityScheme: choice(
    2,
    message({ description, scheme: required(2, string), bearerFormat: plain(3, string) }),
  ),
  oauth2SecurityScheme: choice(
    3,
    message({ description, flows: required(2, OAuthFlows), oauth2MetadataUrl: plain(3, string) }),
  ),
  openIdConnectSecurityScheme: choice(4, message({ description, openIdConnectUrl: required(2, string) })),
  mtlsSecurityScheme: choice(5, message({ description })),
});
/** One way for a caller to prove who it is. Exactly one key is set. */
export interface SecurityScheme extends Infer<typeof SecurityScheme> {}

export const SecurityRequirement = message({ schemes: plain(1, mapOf(message({ list: plain(1, strings) }))) });
/** Schemes that must all be satisfied, each with the scopes that it must grant. */
export interface SecurityRequirement extends Infer<typeof SecurityRequirement> {}

export const AgentInterface = message({
  url: required(1, string),
  /** `JSONRPC`, `HTTP+JSON`, `GRPC`, or the URI of a custom binding. */
  protocolBinding: required(2, string),
  /** To be repeated in every request to this interface. */
  tenant: plain(3, string),
  protocolVersion: required(4, string),
});
/** One address at which an agent answers. */
export interface AgentInterface extends Infer<typeof AgentInterface> {}

export const AgentExtension = message({
  uri: plain(1, string),
  description: plain(2, string),
  /** A request that does not activate it is refused. */
  required: plain(3, bool),
  params: plain(4, struct),
});
/** An addition to the protocol that an agent understands. */
export interface AgentExtension extends Infer<typeof AgentExtension> {}

export const AgentSkill = message({
  id: required(1, string),
  name: required(2, string),
  description: required(3, string),
  tags: required(4, strings),
  examples: plain(5, strings),
  inputModes: plain(6, strings),
  outputModes: plain(7, strings),
  securityRequirements: plain(8, listOf(SecurityRequirement)),
});
/** Something that an agent can do. */
export interface AgentSkill extends Infer<typeof AgentSkill> {}

export const AgentCard = message({
  name: required(1, string),
  description: required(2, string),
  /** The agent's favourite first. */
  supportedInterfaces: required(3, listOf(AgentInterface)),
  provider: plain(4, message({ url: required(1, string), organization: required(2, string) })),
  version: required(5, string),
  documentationUrl: explicit(6, string),
  capabilities: required(
    7,
    message({
      streaming: explicit(1, bool),
      pushNotifications: explicit(2, bool),
      extensions: plain(3, listOf(AgentExtension)),
      extendedAgentCard: explicit(4, bool),
    }),
  ),
  securitySchemes: plain(8, mapOf(SecurityScheme)),
  /** Alternatives: a caller meets any one. */
  securityRequirements: plain(9, listOf(SecurityRequirement)),
  defaultInputModes: required(10, strings),
  defaultOutputModes: required(11, strings),
  skills: required(12, listOf(AgentSkill)),
  signatures: plain(
    13,
    listOf(message({ protected: required(1, string), signature: required(2, string), header: plain(3, struct) })),
  ),
  iconUrl: explicit(14, string),
});
/** What an agent publishes about itself. */
export interface AgentCard extends Infer<typeof AgentCard> {}
