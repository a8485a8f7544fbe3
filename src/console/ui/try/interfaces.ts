import { versionOf } from "../../../client/versions.ts";
import type { AgentCard } from "../../../protocol/schema-card.ts";
import type { Binding, Target } from "../api.ts";

const BINDINGS: Binding[] = ["JSONRPC", "HTTP+JSON", "GRPC"];

/** Each binding and version of a card that the console can speak, by a name such as "JSONRPC 1.0". */
export function interfacesOf(card: AgentCard | undefined): Map<string, Pick<Target, "binding" | "version">> {
  const usable = (card?.supportedInterfaces ?? []).flatMap((entry) => {
    const binding = BINDINGS.find((each) => each === entry.protocolBinding.toUpperCase());
    const version = versionOf(entry);
    return binding && version ? [[`${binding} ${version}`, { binding, version }] as const] : [];
  });
  return new Map(usable);
}
