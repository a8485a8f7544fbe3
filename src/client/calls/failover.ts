/** The interfaces of one agent, and which of them is in use. */

import type { OutboundCall, Transport } from "../../bindings/transport.ts";
import type { AgentInterface } from "../../protocol/schema-card.ts";
import { DEADLINE, type DeadlineOptions } from "./deadline.ts";
import { type HeaderMap, holdsCredentials, withHeaders } from "./headers.ts";
import type { CallOptions } from "./options.ts";

/** One interface, ready to be called. */
export interface OpenInterface {
  readonly entry: AgentInterface;
  readonly transport: Transport;
  /** What every call carries. */
  readonly headers: HeaderMap;
  /** Throws if the transport leads where credentials may not go. */
  readonly checkCredentials?: () => void;
  hasAnswered?: boolean;
}

export function outboundCallOn(
  target: OpenInterface,
  { signal, onExtensions, headers, extensions, [DEADLINE]: deadline }: CallOptions & DeadlineOptions,
): OutboundCall {
  if (!headers && !extensions) return { headers: target.headers, signal, deadline, onExtensions };
  const merged = withHeaders({ headers, extensions }, target.headers);
  if (holdsCredentials(merged)) target.checkCredentials?.();
  return { headers: merged, signal, deadline, onExtensions };
}

export function addressedTo({ entry: { tenant } }: OpenInterface, request: { tenant?: string }): object {
  return tenant && !request.tenant ? { ...request, tenant } : request;
}

export class Failover {
  current: OpenInterface;
  readonly #first: OpenInterface;
  readonly #fallbacks: readonly (() => Promise<OpenInterface | undefined>)[];
  #all: Promise<OpenInterface[]> | undefined;

  /** @param fallbacks Opened once they are needed. One that throws, as where credentials may not go, is left out. */
  constructor(first: OpenInterface, fallbacks: readonly (() => Promise<OpenInterface | undefined>)[] = []) {
    this.current = first;
    this.#first = first;
    this.#fallbacks = fallbacks;
  }

  /** Moves on from an interface that could not be reached, in a circle. */
  async moveOn(failed: OpenInterface): Promise<void> {
    this.#all ??= Promise.all(this.#fallbacks.map((open) => open().catch(() => undefined))).then((others) => [
      this.#first,
      ...others.filter((target) => target !== undefined),
    ]);
    const all = await this.#all;
    if (this.current === failed) this.current = all[all.indexOf(failed) + 1] ?? this.#first;
  }

  close(): void {
    this.#first.transport.close?.();
    void this.#all?.then((all) => {
      for (const target of all) target.transport.close?.();
    });
  }
}
