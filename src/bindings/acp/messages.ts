/** A run takes a list of messages and a task takes one, so the list is joined, with a note of how to part it again. */
import { isObject } from "../../protocol/decode.ts";
import { invalidField } from "../../protocol/errors.ts";
import type { WireLimits } from "../../protocol/limits.ts";
import type { Artifact, Message, Part } from "../../protocol/schema.ts";
import { fromAcpPart, joinChunks, toAcpPart } from "./parts.ts";
import { type AcpMessage, type AcpPart, type InputMessage, ROLE } from "./wire.ts";

/** In a message's metadata: the role and the number of parts of each message that it was joined from. */
const MESSAGES_KEY = "urn:holdfast:acp:messages";

interface Span {
  role: string;
  parts: number;
}

/** @param fieldOf Where the message at an index is in its request. */
export function joinInput(input: InputMessage[], fieldOf: (index: number) => string, limits: WireLimits): Message {
  const spans = input.map(({ role = "user", parts }, index) => {
    if (!ROLE.test(role)) throw invalidField(`${fieldOf(index)}.role`, "must be user, agent or agent/NAME");
    return { role, parts: parts.length };
  });
  const parts = input.flatMap((each, index) =>
    each.parts.map((part, at) => fromAcpPart(part, `${fieldOf(index)}.parts[${at}]`, limits)),
  );
  const message: Message = { messageId: crypto.randomUUID(), role: "ROLE_USER", parts };
  return spans.length === 1 && spans[0]?.role === "user"
    ? message
    : { ...message, metadata: { [MESSAGES_KEY]: spans } };
}

export function acpMessage(role: string, parts: AcpPart[]): AcpMessage {
  return { role, parts, created_at: null, completed_at: null };
}

export function agentMessage(agent: string, parts: readonly Part[]): AcpMessage {
  return acpMessage(
    `agent/${agent}`,
    parts.map((part) => toAcpPart(part)),
  );
}

export function artifactMessage(agent: string, { parts, name }: Pick<Artifact, "parts" | "name">): AcpMessage {
  return acpMessage(
    `agent/${agent}`,
    joinChunks(parts).map((part) => toAcpPart(part, name)),
  );
}

/** One message of a task's history, as the messages that it was made from. */
export function historyMessages(agent: string, { role, parts, metadata }: Message): AcpMessage[] {
  if (role === "ROLE_AGENT") return [agentMessage(agent, parts)];
  const noted: unknown = metadata?.[MESSAGES_KEY];
  // A caller of A2A may have put anything there.
  const fits =
    Array.isArray(noted) && noted.every(isSpan) && noted.reduce((sum, span) => sum + span.parts, 0) === parts.length;
  const spans: Span[] = fits ? noted : [{ role: "user", parts: parts.length }];
  let end = 0;
  return spans.map((span) => {
    end += span.parts;
    return acpMessage(
      span.role,
      parts.slice(end - span.parts, end).map((part) => toAcpPart(part)),
    );
  });
}

function isSpan(value: unknown): value is Span {
  if (!isObject(value) || typeof value.role !== "string") return false;
  return ROLE.test(value.role) && Number.isInteger(value.parts) && Number(value.parts) > 0;
}
