/** Reading the values of flags. */
import { InvalidArgumentError } from "commander";
import type { Binding } from "../../client/node.ts";

const BINDINGS = new Map<string, Binding>([
  ["jsonrpc", "JSONRPC"],
  ["json-rpc", "JSONRPC"],
  ["http+json", "HTTP+JSON"],
  ["rest", "HTTP+JSON"],
  ["grpc", "GRPC"],
]);

export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function collectBinding(name: string, earlier: Binding[] = []): Binding[] {
  const binding = BINDINGS.get(name.toLowerCase());
  if (binding === undefined) throw new InvalidArgumentError("The bindings are jsonrpc, http+json and grpc.");
  return [...earlier, binding];
}

/** A caller has one binding more than a port can serve. */
export function collectTransport(name: string, earlier: string[] = []): string[] {
  const binding = /^(urn:holdfast:)?nats$/i.test(name) ? "urn:holdfast:nats" : BINDINGS.get(name.toLowerCase());
  if (binding === undefined) throw new InvalidArgumentError("The bindings are jsonrpc, http+json, grpc and nats.");
  return [...earlier, binding];
}

export function format(name: string): string {
  if (!/^(text|json)$/i.test(name)) throw new InvalidArgumentError("The formats are text and json.");
  return name.toLowerCase();
}

export function port(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError("A port is from 0 to 65535.");
  return Number(text);
}

export function count(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError("It must be a whole number.");
  return Number(text);
}
