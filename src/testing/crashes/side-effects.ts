/** Sees what a handler does outside its steps, by async context. No global is patched. */
import { AsyncLocalStorage } from "node:async_hooks";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import type { ClientRequest } from "node:http";
import type { Transport } from "../../bindings/transport.ts";

/** Is told of each side effect, in words such as `POST https://bank.example/charges`. */
export type EffectListener = (effect: string) => void;

/** Set in a handler's own code. Each verb leaves it, so it is set neither in the engine nor in a step. */
const handlerCode = new AsyncLocalStorage<EffectListener | undefined>();

export function asHandler<T>(listener: EffectListener, work: () => T): T {
  return handlerCode.run(listener, work);
}

export function outsideHandler<T>(work: () => T): T {
  return handlerCode.getStore() ? handlerCode.run(undefined, work) : work();
}

export function isHandler(listener: EffectListener): boolean {
  return handlerCode.getStore() === listener;
}

/** Notes the requests of `fetch`, undici, `node:http` and `node:https`. Returns the function that stops it. */
export function watchRequests(): () => void {
  const onUndici = (message: unknown): void => {
    const { method, origin, path } = (message as { request: { method: string; origin: string; path: string } }).request;
    noteRequest(method, origin, path);
  };
  const onHttp = (message: unknown): void => {
    const { request } = message as { request: ClientRequest };
    noteRequest(request.method, `${request.protocol}//${request.getHeader("host") ?? request.host}`, request.path);
  };
  subscribe("undici:request:create", onUndici);
  subscribe("http.client.request.start", onHttp);
  return () => {
    unsubscribe("undici:request:create", onUndici);
    unsubscribe("http.client.request.start", onHttp);
  };
}

function noteRequest(method: string, origin: string, path: string): void {
  // A handler may `connect` to get a client for `task.call`, which reads the other agent's card.
  if (method === "GET" && path.includes("/.well-known/")) return;
  // A query may hold a secret.
  handlerCode.getStore()?.(`${method} ${origin}${path.replace(/\?.*/s, "")}`);
}

/** Notes the calls that a handler makes to an agent under test by itself, and not with `task.call`. */
export function withCallsNoted(transport: Transport, agentName: string): Transport {
  const note = (operation: string): void => handlerCode.getStore()?.(`${operation} to ${JSON.stringify(agentName)}`);
  return {
    unary(operation, ...rest) {
      note(operation);
      return outsideHandler(() => transport.unary(operation, ...rest));
    },
    stream(operation, ...rest) {
      note(operation);
      return iterateWithin(transport.stream(operation, ...rest), outsideHandler);
    },
  };
}

/** A generator's code runs in the async context of whoever asks for its next value. This gives it another. */
export function iterateWithin<T>(source: AsyncIterable<T>, within: <R>(work: () => R) => R): AsyncIterableIterator<T> {
  const iterator = source[Symbol.asyncIterator]();
  return {
    next: () => within(() => iterator.next()),
    return: async () => (await within(() => iterator.return?.())) ?? { done: true, value: undefined },
    [Symbol.asyncIterator]() {
      return this;
    },
  };
}

/**
 * Gives a stand-in for a function or an object, by which `testCrashes` sees each call that a handler makes to it outside
 * a step. It sees the methods of nested objects too.
 * @example const agent = purchasing({ mailer: watchCalls("mailer", fakeMailer) });
 */
export function watchCalls<T extends object>(name: string, target: T): T {
  if (typeof name !== "string" || Object(target) !== target)
    throw new TypeError('watchCalls takes a name and a function or an object, such as watchCalls("mailer", mailer)');
  if (Object.isFrozen(target) && typeof target !== "function")
    throw new TypeError(`watchCalls cannot watch ${name}, since it is frozen. Give it a copy, such as { ...${name} }.`);
  return standIn(name, target);
}

const originals = new WeakMap<object, object>();

function standIn<T extends object>(name: string, target: T): T {
  const proxy = new Proxy(target, {
    apply(callee, self, args) {
      handlerCode.getStore()?.(`${name}()`);
      // Private fields and built-in objects work only with the original as `this`.
      return outsideHandler(() => Reflect.apply(callee as () => unknown, originals.get(self) ?? self, args));
    },
    get(owner, key) {
      const value: unknown = Reflect.get(owner, key);
      const { configurable = true, writable = true } = Object.getOwnPropertyDescriptor(owner, key) ?? {};
      if (key === "constructor" || !(configurable || writable)) return value;
      if (typeof key === "symbol") return typeof value === "function" ? value.bind(owner) : value;
      // These lead to the function's own call, which is noted.
      if (typeof owner === "function" && key in Function.prototype) return value;
      // The test itself gets a fake's data as it is, to make assertions about.
      const isNested = typeof value === "object" && value !== null && handlerCode.getStore() !== undefined;
      return typeof value === "function" || isNested ? standIn(`${name}.${key}`, value) : value;
    },
    set: (owner, key, value) => Reflect.set(owner, key, value),
  });
  originals.set(proxy, target);
  return proxy;
}
