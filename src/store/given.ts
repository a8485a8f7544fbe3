import type { HubStore, RegistryStore, Store } from "./ports/index.ts";

/** A store in use, and how to let go of it. */
export interface HeldStore<S> {
  readonly store: S;
  release(): Promise<void>;
}

/** The `store` option: a URL is opened, and closed on release. An instance stays its owner's to close. */
export async function holdStore<S extends Store>(
  given: string | S,
  open: (url: string) => Promise<S>,
): Promise<HeldStore<S>> {
  if (typeof given !== "string") return { store: given, release: async () => {} };
  const store = await open(given);
  return { store, release: () => store.close() };
}

const STORE_METHODS: Record<Exclude<keyof Store, "location" | "epoch" | "watch">, true> = {
  commit: true,
  heads: true,
  read: true,
  select: true,
  list: true,
  count: true,
  unfinished: true,
  census: true,
  due: true,
  queues: true,
  webhooks: true,
  deleteWebhook: true,
  dueWebhooks: true,
  updateWebhooks: true,
  receipt: true,
  setting: true,
  swapSetting: true,
  soleTask: true,
  contextValue: true,
  setContextValue: true,
  outstanding: true,
  remove: true,
  sweepReceipts: true,
  close: true,
};

const REGISTRY_METHODS: Record<keyof RegistryStore, true> = {
  revision: true,
  since: true,
  count: true,
  slugs: true,
  put: true,
  remove: true,
  claim: true,
  textsWith: true,
};

/** Throws unless the `store` option is left out, a string, or has all that a store has. No error repeats the value. */
export function checkStore(given: string | Store | undefined): void {
  if (given === undefined || given === null || typeof given === "string") return;
  const must = "store must be a URL such as sqlite:tasks.db, or a Store of holdfast-a2a/store";
  if (typeof given !== "object") throw new TypeError(`${must}, not a ${typeof given}`);
  if (given instanceof Promise) throw new TypeError(`${must}, not a promise. Await it first.`);
  if (given instanceof URL) throw new TypeError(`${must}. Give a URL as a string.`);
  const lacking = missingMethods(given, STORE_METHODS);
  if (typeof given.location !== "string") lacking.push("location (a string)");
  if (lacking.length > 0) throw new TypeError(`${must}. This one lacks ${lacking.join(", ")}.`);
  if (given.watch !== undefined && typeof given.watch !== "function")
    throw new TypeError("A store's watch must be a function, or left out");
  if (given.epoch !== undefined && typeof given.epoch !== "string")
    throw new TypeError("A store's epoch must be a string, or left out");
}

/** The same for a hub, whose store also needs a registry. */
export function checkHubStore(given: string | HubStore | undefined): void {
  checkStore(given);
  if (!given || typeof given === "string") return;
  if (!given.registry)
    throw new TypeError("A hub's store must be a HubStore, as openHubStore gives. This one lacks registry.");
  const lacking = missingMethods(given.registry, REGISTRY_METHODS);
  if (lacking.length > 0) throw new TypeError(`The registry of a hub's store lacks ${lacking.join(", ")}.`);
}

function missingMethods(value: object, methods: object): string[] {
  return Object.keys(methods)
    .filter((name) => typeof Reflect.get(Object(value), name) !== "function")
    .map((name) => `${name}()`);
}
