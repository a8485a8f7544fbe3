/** `#platform` on Node, Bun and Deno. */
import { AsyncLocalStorage, AsyncResource } from "node:async_hooks";
import { hash } from "node:crypto";

/** A value that follows asynchronous work. */
export interface AsyncScope<T> {
  run<R>(value: T, work: () => R): R;
  getStore(): T | undefined;
}

export const hasAsyncScopes: boolean = true;

export function asyncScope<T>(): AsyncScope<T> {
  return new AsyncLocalStorage<T>();
}

/** Runs work later with the values that all async scopes have now, the application's too. */
export interface CapturedScopes {
  runInAsyncScope<R>(work: () => R): R;
}

export function captureScopes(): CapturedScopes {
  return new AsyncResource("holdfast");
}

export function sha256(text: string, encoding: "hex" | "base64url"): string {
  return hash("sha256", text, encoding);
}

export function soon(callback: () => void): void {
  setImmediate(callback);
}

/** A timer that does not keep the process alive. */
export function backgroundTimer(callback: () => void, ms: number): ReturnType<typeof setTimeout> {
  return setTimeout(callback, ms).unref();
}
