/** The keys under which callers and tenants own tasks. They are part of the store's format. */
import { digest } from "../engine/stamps.ts";
import type { Identity } from "../security/authenticate.ts";

/** JSON escapes whatever a database dislikes, and a digest keeps a long key within an index entry. */
function keyOf(value: string | string[]): string {
  const json = JSON.stringify(value);
  return json.length > 200 ? digest(json) : json;
}

export function callerKey(identity: Identity | undefined, singleUser?: boolean): string {
  if (identity) return keyOf([identity.scheme, identity.caller.id]);
  return singleUser ? "local" : "";
}

export function tenantKey(tenant: string): string {
  return keyOf(tenant);
}
