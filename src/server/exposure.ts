/** Who can reach a host, and by which names. */
import ipaddr from "ipaddr.js";
import type { Agent } from "../agent/define.ts";
import { httpUrl, isLoopback as isLoopbackHost, unbracketed } from "../bindings/network/urls.ts";
import { type AuthPolicy, policyOf } from "../security/policy.ts";
import { hostnameOf } from "./http/browsers.ts";

export interface ExposureOptions {
  /** Lets an agent without `auth` be served beyond loopback, or by a handler, for anyone who can reach it. */
  allowAnonymous?: boolean;
  /** Further names that the server answers to, beside those of `url` and the certificate. */
  hostnames?: readonly string[];
}

/** Names that nobody can register, such as a container's or `agent.default.svc.cluster.local`. */
const PRIVATE_NAME = /^[^.]+$|\.(local|internal)$/;

/** A server that holds its own port. */
interface Listening {
  readonly address: string;
  readonly checksCertificates: boolean;
  isCertified(name: string): boolean;
}

/** Something that is served, and what it asks of its callers. */
export interface ExposedService {
  readonly title: string;
  readonly policy: AuthPolicy | undefined;
}

const isIP = (name: string): boolean => ipaddr.IPv4.isValidFourPartDecimal(name) || ipaddr.IPv6.isValid(name);

export function isLoopback(name: string): boolean {
  const url = httpUrl(`http://${ipaddr.IPv6.isValid(name) ? `[${name}]` : name}`);
  return url !== undefined && isLoopbackHost(url);
}

/**
 * Refuses to start where that would open more than was asked for. Gives the test of a request's `Host`. A handler is
 * not `listening`: it cannot know who reaches it, so it counts as open to all.
 */
export function checkExposure(
  { agents, url, singleUser }: { agents: readonly Agent[]; url: string | undefined; singleUser: boolean },
  { allowAnonymous, hostnames = [] }: ExposureOptions,
  listening: Listening | undefined,
  services: readonly ExposedService[] = agents.map((agent) => ({
    title: `The agent "${agent.name}"`,
    policy: policyOf(agent),
  })),
): (hostname: string) => boolean {
  const address = listening?.address ?? "your server";
  const names = [address.toLowerCase(), ...(url ? [new URL(url).hostname] : []), ...hostnames.map(checkName)];
  const outside = names.find((name) => !isLoopback(name));
  if (singleUser && outside !== undefined)
    throw new TypeError(`singleUser shows every task to every caller, so it cannot be served at ${outside}`);
  const isLocal = isLoopback(address);
  for (const { title, policy } of services) {
    if (!isLocal && !policy && allowAnonymous !== true) {
      throw new TypeError(
        `${title} has no auth, so anyone who can reach ${address} could use it. Give it auth, or choose that with allowAnonymous (--allow-anonymous).`,
      );
    }
    if (!listening?.checksCertificates && policy?.schemes.some((it) => it.declaration.mtlsSecurityScheme)) {
      throw new TypeError(
        `${title} asks for client certificates, but there is no authority to check them against. ${listening ? "Set tls.ca (--tls-ca)." : "Check them in your server, and use fromMiddleware."}`,
      );
    }
  }
  return (name) =>
    names.includes(name) ||
    isLoopback(name) ||
    // An address cannot be rebound, and is how a probe or a forwarded port reaches a container.
    (!isLocal && (isIP(unbracketed(name)) || PRIVATE_NAME.test(name))) ||
    listening?.isCertified(name) === true;
}

function checkName(given: string): string {
  const name = hostnameOf(given);
  if (name !== undefined) return name;
  throw new TypeError(`hostnames takes names such as agents.example.com, but has ${JSON.stringify(given)}`);
}
