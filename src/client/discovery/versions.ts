/** Choosing a version of A2A. The translation for the earlier ones is loaded only for an agent that needs it. */
import type { HttpTransportOptions } from "../../bindings/http/transport.ts";
import type { Transport } from "../../bindings/transport.ts";
import { isObject } from "../../protocol/decode.ts";
import { VERSIONS, type Version } from "../../protocol/operations.ts";
import type { AgentInterface } from "../../protocol/schema-card.ts";

export type OpenTransport = (url: URL, options: HttpTransportOptions) => Transport | Promise<Transport>;

const translation = (): Promise<typeof import("../../bindings/v03/client.ts")> =>
  import("../../bindings/v03/client.ts");

/** The version in which an interface is called. The patch number plays no part (§3.6), and 0.2 is called as 0.3 is. */
export function versionOf({ protocolVersion }: Pick<AgentInterface, "protocolVersion">): Version | undefined {
  // A card of 1.0's form that states no version can mean no other.
  if (/^(1\.0(\.|$)|$)/.test(protocolVersion)) return "1.0";
  return /^0\.[23](\.|$)/.test(protocolVersion) ? "0.3" : undefined;
}

/** Opens the interface so that it takes and gives 1.0, whichever version it speaks. */
export async function openInterface(
  entry: AgentInterface,
  open: OpenTransport,
  address: URL,
  options: HttpTransportOptions,
): Promise<Transport> {
  if (versionOf(entry) !== "0.3") return open(address, options);
  const { DIALECTS, dialectTransport } = await translation();
  const dialect = DIALECTS.find(({ binding }) => binding === entry.protocolBinding.toUpperCase());
  if (!dialect) throw new TypeError(`A2A 0.3 has no binding ${entry.protocolBinding}`);
  return dialectTransport(dialect, await open(address, { ...options, dialect }), options.limits);
}

/** Drafts of 1.0 state their versions once for the whole card, and AGNTCY's records hold such cards. The newest counts. */
function withVersions(json: Record<string, unknown>): Record<string, unknown> {
  const { protocolVersions, supportedInterfaces } = json;
  if (!Array.isArray(protocolVersions) || !Array.isArray(supportedInterfaces)) return json;
  const stated = protocolVersions.filter((each) => typeof each === "string");
  const [protocolVersion = stated[0]] = VERSIONS.flatMap((version) =>
    stated.filter((each) => versionOf({ protocolVersion: each }) === version),
  );
  const filled = supportedInterfaces.map((entry) =>
    isObject(entry) && !entry.protocolVersion && !entry.protocol_version ? { ...entry, protocolVersion } : entry,
  );
  return { ...json, supportedInterfaces: filled };
}

/**
 * A card's JSON in the form of 1.0, or `undefined` if it states no address. A card in both forms is read by its 1.0
 * fields, and by its old addresses too when 0.3 is `wanted`.
 */
export async function inCurrentForm(given: Record<string, unknown>, wanted: Version | undefined): Promise<unknown> {
  const json = withVersions(given);
  const listed = json.supportedInterfaces ?? json.supported_interfaces;
  if (typeof json.url !== "string") return listed ? json : undefined;
  const interfaces = [listed ?? []].flat();
  if (interfaces.length > 0 && wanted !== "0.3") return json;
  const { jsonCard, oldInterfaces } = await translation();
  if (interfaces.length === 0) return jsonCard.up({ ...json, supportedInterfaces: undefined });
  return { ...json, supportedInterfaces: [...interfaces, ...oldInterfaces(json)] };
}
