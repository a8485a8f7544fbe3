/** Which agents a client talks to, and whose word it takes for a card. */

import type { HttpClient } from "../../bindings/http/client.ts";
import { brokerUrl, httpUrl, isThisMachine, portOf, secureUrl } from "../../bindings/network/urls.ts";
import { A2AError } from "../../protocol/errors.ts";
import { checkOptions, type KnownOptions } from "../../protocol/options.ts";
import type { AgentCard, AgentInterface } from "../../protocol/schema-card.ts";
import type { CardSignature, TrustedKeys } from "../../security/signatures/verify-card.ts";
import type { FoundCard } from "./find-card.ts";
import { namedUrl } from "./named-url.ts";

/** `connect` refuses, with PERMISSION_DENIED, whatever this does not allow. */
export interface TrustPolicy extends TrustedKeys {
  /**
   * The only hosts (`host` or `host:port`) that a card may come from and send calls to. Unless `keys` or `keyUrls` are
   * given, a key set that a card names on one of them is trusted.
   */
  hosts?: readonly string[];
  /** Refuses a card that is not verified. True by default if `keys` or `keyUrls` are given. */
  requireSignature?: boolean;
}

export interface Trust {
  /** Throws unless the policy allows the host. */
  checkHost(url: URL): void;
  /** Judges a card that is only read. */
  judge(found: FoundCard): Promise<CardSignature>;
  /** Judges the card that was found, whose `entry` is about to be called at `address`. */
  admit(found: FoundCard, entry: AgentInterface, address: URL): Promise<CardSignature>;
  /** Whether another entry of an admitted card may be called, with `signature` still true. */
  permits(signature: CardSignature, entry: AgentInterface, address: URL): boolean;
  /** Holds an extended card to the same policy. */
  admitExtended(card: AgentCard, signal?: AbortSignal): Promise<AgentCard>;
}

export const TRUST_OPTIONS: KnownOptions<TrustPolicy> = {
  hosts: "list",
  keys: "list",
  keyUrls: "list",
  requireSignature: "boolean",
};

/**
 * @param http Keys are fetched with it, so it has to guard the addresses that it connects to.
 * @param unverifiedSignature Passed in: an import from this lazily loaded file would make bundlers split it into a chunk.
 */
export function trustOf(
  policy: TrustPolicy,
  http: HttpClient,
  unverifiedSignature: (card: AgentCard) => CardSignature,
  connecting?: AbortSignal,
): Trust {
  checkOptions("trust", policy, TRUST_OPTIONS);
  const { keys, hosts } = policy;
  const keyUrls = policy.keyUrls?.map((url) => secureUrl(namedUrl(url), "trust.keyUrls").href);
  const pinned = keys !== undefined || keyUrls !== undefined;
  const required = policy.requireSignature ?? pinned;
  if (required && !pinned && !hosts)
    throw new TypeError("trust.requireSignature needs keys, keyUrls or hosts, to say whose signature counts");
  const allowed = hosts?.map(hostMatcher);
  const isListed = (url: URL): boolean => allowed?.some((matches) => matches(url)) === true;
  const trusts = (jku: URL): boolean =>
    !pinned && isListed(jku) && (jku.protocol === "https:" || (jku.protocol === "http:" && isThisMachine(jku)));

  function checkHost(url: URL): void {
    if (allowed && !isListed(url))
      throw new A2AError("PERMISSION_DENIED", `${url.hostname}:${portOf(url)} is not among trust.hosts`);
  }

  async function verify(card: AgentCard, json: unknown, signal?: AbortSignal): Promise<CardSignature> {
    if (!card.signatures || (!pinned && !allowed)) return unverifiedSignature(card);
    const { verifyWith } = await import("../../security/signatures/verify-card.ts");
    return verifyWith(json, { keys, keyUrls, trusts, http, signal });
  }

  function enforce({ name }: AgentCard, signature: CardSignature): CardSignature {
    if (!required || signature.status === "verified") return signature;
    const problem = signature.status === "absent" ? "is not signed" : `could not be verified. ${signature.reason}`;
    throw new A2AError("PERMISSION_DENIED", `The card of ${JSON.stringify(name)} ${problem}`);
  }

  return {
    checkHost,
    permits: ({ status }, entry, address) =>
      (!allowed || isListed(address)) && (status !== "verified" || isStated(entry, address)),
    async judge({ card, json, url }) {
      checkHost(url);
      return enforce(card, await verify(card, json, connecting));
    },
    async admit({ card, json, url }, entry, address) {
      checkHost(url);
      checkHost(address);
      const signature = await verify(card, json, connecting);
      if (signature.status !== "verified" || isStated(entry, address)) return enforce(card, signature);
      const reason = `It was signed for ${JSON.stringify(entry.url)}, but calls would go to ${address.origin}`;
      return enforce(card, { status: "unverifiable", reason });
    },
    async admitExtended(card, signal) {
      if (required) enforce(card, await verify(card, card, signal));
      return card;
    },
  };
}

/** An entry without a port or a scheme stands for every port. */
function hostMatcher(entry: string): (url: URL) => boolean {
  const listed = namedUrl(entry);
  if (listed.pathname !== "/" || listed.hostname.includes("*"))
    throw new TypeError(`trust.hosts takes host or host:port, not ${JSON.stringify(entry)}`);
  const anyPort = !/:\d+\/?\s*$|:\/\//.test(entry);
  return (url) => url.hostname === listed.hostname && (anyPort || portOf(url) === portOf(listed));
}

/** A relative or a local address resolves to wherever the card was found, and anyone can serve a copy of a card. */
function isStated(entry: AgentInterface, address: URL): boolean {
  const stated =
    brokerUrl(entry.url) ?? httpUrl(entry.url.replace(/^(grpcs?:\/\/|(?=[^/]+:\d+$))/i, `${address.protocol}//`));
  if (!stated) return false;
  return stated.hostname === address.hostname || (isThisMachine(stated) && isThisMachine(address));
}
