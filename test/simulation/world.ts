// Two replicas on one memory store and one manual clock. Each reaches the store through a link that can fail.
import type { Agent, Client, Limits, StreamResponse } from "holdfast-a2a";
import { inProcessTransport } from "../../dist/bindings/in-process.js";
import { createClient } from "../../dist/client/create-client.js";
import { createHost, type Host } from "../../dist/server/host.js";
import { configure } from "../../dist/server/options.js";
import { memoryStore } from "../../dist/store/memory.js";
import type { Change, Store } from "../../dist/store/ports/index.js";
import { delay } from "../../dist/system/clock.js";
import { ManualClock } from "../../dist/testing/manual-clock.js";
import { Witness } from "./witness.ts";

export const LEASE = 1000;

export type Version = "old" | "new";

/** One process's life. */
export interface Replica {
  readonly host: Host;
  readonly client: Client;
  /** Stops it, and starts another in its place. With `cut`, nothing more of it reaches the store. */
  replace(how: { cut?: boolean; grace?: number }): void;
}

/** A call on its way to the store. */
export interface Passage {
  readonly world: World;
  readonly from: Replica;
  readonly other: Replica;
  readonly method: keyof Store;
  /** Has the store carry it out. */
  land(): Promise<unknown>;
}

/** Decides what becomes of each call. */
export type Link = (passage: Passage) => Promise<unknown>;

export interface WorldOptions {
  /** Makes one process's copy of the agent. What a handler does once `dead()` did not happen. */
  readonly agent: (world: World, dead: () => boolean, version: Version) => Agent;
  /** The code that each replica begins with. */
  readonly versions?: readonly [Version, Version];
  readonly link: Link;
  readonly limits?: Partial<Limits>;
}

export class World {
  readonly clock = new ManualClock(Date.UTC(2030, 0));
  readonly store = memoryStore({ now: this.clock.now });
  readonly witness = new Witness(this.clock.now);
  readonly replicas: Replica[] = [];
  readonly posts: { url: string; id: string | undefined; event: StreamResponse }[] = [];
  /** Every call that reached the store, with its time. */
  readonly trace: string[] = [];
  readonly #options: WorldOptions;
  readonly #versions: Version[];

  constructor(options: WorldOptions) {
    this.#options = options;
    this.#versions = [...(options.versions ?? ["old", "old"])];
    for (const place of [0, 1]) this.#start(place);
  }

  at(place: number): Replica {
    return this.replicas[place % this.replicas.length] as Replica;
  }

  /** Replaces one replica with this code, which any later process in its place has too. */
  deploy(place: number, version: Version, how: Parameters<Replica["replace"]>[0]): void {
    this.#versions[place] = version;
    this.at(place).replace(how);
  }

  wait(ms: number): Promise<void> {
    return delay(this.clock, ms);
  }

  #start(place: number): void {
    const { agent, link, limits } = this.#options;
    let dead = false;
    let replaced = false;
    const reach = async (method: keyof Store, args: unknown[]) => {
      if (dead) throw new Error("The process is dead");
      const land = () => this.#land(place, method, args);
      const result = await link({ world: this, from: replica, other: this.at(place + 1), method, land });
      if (dead) throw new Error("The process is dead");
      return result;
    };
    const store = new Proxy(this.store, {
      get: (target, method: keyof Store) =>
        typeof target[method] === "function" ? (...args: unknown[]) => reach(method, args) : target[method],
    });
    const config = configure(
      agent(this, () => dead, this.#versions[place]),
      { lease: LEASE, limits },
    );
    const host = createHost(config, {
      store,
      clock: this.clock,
      origin: () => "http://agent.test",
      logger: { info() {}, warn() {}, error() {} },
      connect: () => Promise.reject(new Error("There is no other agent")),
      outbound: {
        check: async () => {},
        post: async (url, headers, body) => {
          this.witness.told(JSON.parse(body));
          if (!dead) this.posts.push({ url: url.href, id: headers["webhook-id"], event: JSON.parse(body) });
          return 200;
        },
      },
    });
    const replica: Replica = {
      host,
      client: createClient({ card: host.agents[0].card(), transport: inProcessTransport(() => host.endpoint) }),
      replace: ({ cut = false, grace }) => {
        dead ||= cut;
        if (replaced) return;
        replaced = true;
        void host.close(grace);
        this.#start(place);
      },
    };
    this.replicas[place] = replica;
  }

  async #land(place: number, method: keyof Store, args: unknown[]): Promise<unknown> {
    this.trace.push(`${this.clock.now()} ${place} ${method}`);
    const result = await Reflect.apply(this.store[method] as () => unknown, this.store, args);
    if (method !== "commit") return result;
    for (const [index, change] of (args[0] as Change[]).entries()) if (result[index]) this.witness.landed(change);
    return result;
  }
}
