/** `holdfast-a2a/toolkit`: on Node, what a command, a gateway or a bridge needs beside the client and the server. */

export { withBroker } from "../bindings/nats/broker.ts";
export { isThisMachine } from "../bindings/network/urls.ts";
export { hasCredentials, Secrets } from "../client/auth/secrets.ts";
export { checkConnectOptions } from "../client/check-options.ts";
export { namedUrl, namesFile, withoutUser } from "../client/discovery/addresses.ts";
export { CARD_TYPE } from "../client/discovery/catalog-entry.ts";
export { parseJsonFile } from "../client/discovery/json-file.ts";
export { paged } from "../client/registry/pages.ts";
export { generateSkillTypes } from "../client/skills/generate-types.ts";
export { type ResendOptions, resendRequest } from "../client/wire/resend.ts";
export { type Backoff, backoffDelay } from "../protocol/backoff.ts";
export { MissingPackageError, optional } from "../protocol/optional.ts";
export { checkOptions, hintFor, type KnownOptions } from "../protocol/options.ts";
export { pause, unlessAborted } from "../protocol/unless-aborted.ts";
export { resolvePointer } from "../schemas/references.ts";
export { isSameSecret } from "../security/same-secret.ts";
export { canonicalCard } from "../security/signatures/canonical-card.ts";
export { defaultStore, packageRoot } from "../server/node/default-store.ts";
export { keepOutOfGit } from "../server/node/gitignore.ts";
export { enableTelemetry, registeredTelemetry } from "../telemetry/switch.ts";
