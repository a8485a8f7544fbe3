/** How a hub tells an agent whom it calls for. */
import { isObject } from "../protocol/decode.ts";
import type { SendMessageRequest } from "../protocol/schema-requests.ts";
import { stringOr } from "../protocol/skill-hints.ts";
import type { Caller } from "./scheme.ts";

/** In the metadata of a send's request. */
const CALLER_KEY = "urn:holdfast:caller";

/** A caller as a hub identified it. */
export type ForwardedCaller = Pick<Caller, "id" | "tenant" | "scheme">;

/** The request, naming this caller or nobody. A name that its sender wrote there is dropped. */
export function withForwardedCaller(request: SendMessageRequest, caller: Caller | undefined): SendMessageRequest {
  if (!caller && request.metadata?.[CALLER_KEY] === undefined) return request;
  const { [CALLER_KEY]: _claimed, ...metadata } = request.metadata ?? {};
  if (!caller) return { ...request, metadata };
  const { id, tenant, scheme } = caller;
  const named = { id, ...(tenant !== undefined && { tenant }), ...(scheme !== undefined && { scheme }) };
  return { ...request, metadata: { ...metadata, [CALLER_KEY]: named } };
}

/**
 * Whom a hub with `namesCaller` sent this turn's message for. Anyone can write a name into a request, so it counts only
 * if `isHub` accepts the task's own caller.
 * @example const customer = forwardedCaller(task, ({ id }) => id === "hub") ?? task.caller;
 */
export function forwardedCaller<C>(
  task: { readonly caller: C; readonly metadata: Readonly<Record<string, unknown>> },
  isHub: (caller: NonNullable<C>) => boolean,
): ForwardedCaller | undefined {
  const named = task.metadata[CALLER_KEY];
  if (!task.caller || isHub(task.caller) !== true || !isObject(named) || typeof named.id !== "string") return undefined;
  return { id: named.id, tenant: stringOr(named.tenant), scheme: stringOr(named.scheme) };
}
