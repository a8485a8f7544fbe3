import { namesBroker } from "../../../bindings/nats/broker.ts";
import { versionOf } from "../../../client/discovery/versions.ts";
import type { AgentCard } from "../../../protocol/schema-card.ts";
import { bindingNamed } from "../../binding-names.ts";
import type { Target } from "../api.ts";

/**
 * Each binding and version of a card that the console can speak, by a name such as "JSONRPC 1.0". An agent that was
 * found at a broker's `url` is called only there.
 */
export function interfacesOf(
  card: AgentCard | undefined,
  url: string,
): Map<string, Pick<Target, "binding" | "version">> {
  const usable = (card?.supportedInterfaces ?? []).flatMap((entry) => {
    const binding = bindingNamed(entry.protocolBinding);
    if (binding !== "NATS" && namesBroker(url)) return [];
    const version = versionOf(entry);
    return binding && version ? [[`${binding} ${version}`, { binding, version }] as const] : [];
  });
  return new Map(usable);
}
