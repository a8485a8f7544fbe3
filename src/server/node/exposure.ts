/** Who can reach a listening server, and by which names. */
import { isIP } from "node:net";
import ipaddr from "ipaddr.js";
import { cardOf } from "../../agent/card.ts";
import { interfacesAt } from "../addresses.ts";
import { hostnameOf } from "../browsers.ts";
import type { Config } from "../options.ts";
import type { Tls } from "./tls.ts";

export interface ExposureOptions {
  /** Lets an agent without `auth` listen beyond loopback, for anyone who can reach it. */
  allowAnonymous?: boolean;
  /** Further names that the server answers to, beside those of `url` and the certificate. */
  hostnames?: readonly string[];
}

/** Names that nobody can register, such as a container's or `agent.default.svc.cluster.local`. */
const PRIVATE_NAME = /^[^.]+$|\.(local|internal)$/;

const unbracketed = (name: string): string => name.replace(/^\[|\]$/g, "");

export function isLoopback(name: string): boolean {
  const bare = unbracketed(name);
  return isIP(bare) ? ipaddr.process(bare).range() === "loopback" : /(^|\.)localhost$/i.test(name);
}

/** Refuses to start where that would open more than was asked for. Gives the test of a request's `Host`. */
export function checkExposure(
  { agents, bindings, url, singleUser }: Config,
  { allowAnonymous, hostnames = [] }: ExposureOptions,
  address: string,
  tls: Tls | undefined,
): (hostname: string) => boolean {
  const names = [address.toLowerCase(), ...(url ? [new URL(url).hostname] : []), ...hostnames.map(checkName)];
  const outside = names.find((name) => !isLoopback(name));
  if (singleUser && outside !== undefined)
    throw new TypeError(`singleUser shows every task to every caller, so it cannot be served at ${outside}`);
  const isLocal = isLoopback(address);
  for (const agent of agents) {
    if (!isLocal && !agent.auth && allowAnonymous !== true) {
      throw new TypeError(
        `The agent "${agent.name}" has no auth, so anyone who can reach ${address} could use it. Give it auth, or choose that with allowAnonymous (--allow-anonymous).`,
      );
    }
    const schemes = Object.values(
      cardOf(agent, interfacesAt("http://localhost", bindings, undefined)).securitySchemes ?? {},
    );
    if (tls?.pem.ca === undefined && schemes.some((scheme) => scheme.mtlsSecurityScheme)) {
      throw new TypeError(
        `The agent "${agent.name}" asks for client certificates, but there is no authority to check them against. Set tls.ca (--tls-ca).`,
      );
    }
  }
  return (name) =>
    names.includes(name) ||
    isLoopback(name) ||
    // An address cannot be rebound, and is how a probe or a forwarded port reaches a container.
    (!isLocal && (isIP(unbracketed(name)) !== 0 || PRIVATE_NAME.test(name))) ||
    tls?.leaf.checkHost(name) !== undefined;
}

function checkName(given: string): string {
  const name = hostnameOf(given);
  if (name !== undefined) return name;
  throw new TypeError(`hostnames takes names such as agents.example.com, but has ${JSON.stringify(given)}`);
}
