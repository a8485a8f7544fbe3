/** A webhook's receiver is its origin, as one caller uses it. Receivers never wait for each other. It is part of the format. */
import type { Owner } from "../../store/ports/index.ts";
import { digest } from "../../system/ids.ts";

export function receiverOf(url: string, { caller }: Owner): string {
  const { origin } = new URL(url);
  return caller === "" ? origin : `${origin} ${digest(caller)}`;
}

export function partsOfReceiver(receiver: string): { readonly origin: string; readonly caller: string } {
  const [origin = "", caller = ""] = receiver.split(" ");
  return { origin, caller };
}
