/** Cards and `connect` name NATS by a URN, and the console by a word. */
import { NATS_BINDING } from "../bindings/nats/broker.ts";
import type { Binding } from "./api.ts";

const BINDINGS: Binding[] = ["JSONRPC", "HTTP+JSON", "GRPC"];

/** The binding that a card means, if the console can speak it. */
export function bindingNamed(name: string): Binding | undefined {
  return name.toLowerCase() === NATS_BINDING ? "NATS" : BINDINGS.find((binding) => binding === name.toUpperCase());
}
