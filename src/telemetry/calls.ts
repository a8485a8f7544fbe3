import { context } from "@opentelemetry/api";
import type { OperationName, Version } from "../protocol/operations.ts";
import type { AgentCard } from "../protocol/schema-card.ts";
import { OperationSpan, short } from "./operation.ts";
import { serverOf } from "./spans.ts";

interface CalledAgent {
  readonly card: AgentCard;
  readonly url: string;
  readonly version: Version | undefined;
}

/** A handler may call an address that its caller gave, so only this many get series of their own. */
const MOST_SERVERS = 100;
const servers = new Set<string>();

/** Begins the client's side of an operation. */
export function calling(name: OperationName, request: unknown, { card, url, version }: CalledAgent): OperationSpan {
  const server = serverOf(url);
  const key = Object.values(server).join(" ");
  if (servers.size < MOST_SERVERS) servers.add(key);
  return new OperationSpan({
    side: "client",
    name,
    request,
    parent: context.active(),
    dimensions: { "a2a.protocol.version": version, ...(servers.has(key) && server) },
    details: {
      ...server,
      "gen_ai.agent.name": short(card.name),
      "gen_ai.agent.description": short(card.description),
      "gen_ai.agent.version": short(card.version),
    },
  });
}
