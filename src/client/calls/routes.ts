/** The interfaces of one agent, and which of them is in use. */
import type { OutboundCall, Transport } from "../../bindings/transport.ts";
import type { AgentInterface } from "../../protocol/schema-card.ts";
import { type HeaderMap, holdsCredentials, withHeaders } from "./headers.ts";
import type { CallOptions } from "./options.ts";

/** One interface, ready to be called. */
export interface Route {
  readonly entry: AgentInterface;
  readonly transport: Transport;
  /** What every call carries. */
  readonly headers: HeaderMap;
  /** Throws if the transport leads where credentials may not go. */
  readonly checkCredentials?: () => void;
  hasAnswered?: boolean;
}

export function outboundCallOn(route: Route, { signal, onExtensions, headers, extensions }: CallOptions): OutboundCall {
  if (!headers && !extensions) return { headers: route.headers, signal, onExtensions };
  const merged = withHeaders({ headers, extensions }, route.headers);
  if (holdsCredentials(merged)) route.checkCredentials?.();
  return { headers: merged, signal, onExtensions };
}

export function addressedTo({ entry: { tenant } }: Route, request: { tenant?: string }): object {
  return tenant && !request.tenant ? { ...request, tenant } : request;
}

export class Routes {
  current: Route;
  readonly #first: Route;
  readonly #fallbacks: readonly (() => Promise<Route | undefined>)[];
  #all: Promise<Route[]> | undefined;

  /** @param fallbacks Opened once they are needed. One that throws, as where credentials may not go, is left out. */
  constructor(first: Route, fallbacks: readonly (() => Promise<Route | undefined>)[] = []) {
    this.current = first;
    this.#first = first;
    this.#fallbacks = fallbacks;
  }

  /** Moves on from an interface that could not be reached, in a circle. */
  async leave(failed: Route): Promise<void> {
    this.#all ??= Promise.all(this.#fallbacks.map((open) => open().catch(() => undefined))).then((others) => [
      this.#first,
      ...others.filter((route) => route !== undefined),
    ]);
    const all = await this.#all;
    if (this.current === failed) this.current = all[all.indexOf(failed) + 1] ?? this.#first;
  }

  close(): void {
    this.#first.transport.close?.();
    void this.#all?.then((all) => {
      for (const route of all) route.transport.close?.();
    });
  }
}
