import { type AgentCard, NATS_BINDING, versionOf } from "../../../client/index.ts";
import type { BindingName, CallTarget } from "../api.ts";

const BINDINGS: BindingName[] = ["JSONRPC", "HTTP+JSON", "GRPC"];

/** The binding that a card means, if the console can speak it. */
function bindingNamed(name: string): BindingName | undefined {
  return name.toLowerCase() === NATS_BINDING ? "NATS" : BINDINGS.find((binding) => binding === name.toUpperCase());
}

/**
 * Each binding and version of a card that the console can speak, by a name such as "JSONRPC 1.0". An agent that was
 * found at a broker's `url` is called only there.
 */
export function interfacesOf(
  card: AgentCard | undefined,
  url: string,
): Map<string, Pick<CallTarget, "binding" | "version">> {
  const usable = (card?.supportedInterfaces ?? []).flatMap((entry) => {
    const binding = bindingNamed(entry.protocolBinding);
    if (binding !== "NATS" && /^(nats|tls):/i.test(url)) return [];
    const version = versionOf(entry);
    return binding && version ? [[`${binding} ${version}`, { binding, version }] as const] : [];
  });
  return new Map(usable);
}
