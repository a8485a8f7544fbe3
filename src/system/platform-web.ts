/** `#platform` where there are only the web's APIs, whose own digest is asynchronous. */
import { sha256 as hash } from "@noble/hashes/sha2";
import { bytesToHex } from "@noble/hashes/utils";
import { toBase64 } from "#base64";
import type { AsyncScope, CapturedScopes } from "./platform-node.ts";

export const hasAsyncScopes: boolean = false;

export function asyncScope<T>(): AsyncScope<T> {
  const missing = (): never => {
    throw new Error("This runtime has no AsyncLocalStorage");
  };
  return { run: missing, getStore: missing };
}

export function captureScopes(): CapturedScopes {
  return { runInAsyncScope: (work) => work() };
}

export function sha256(text: string, encoding: "hex" | "base64url"): string {
  const bytes = hash(text);
  if (encoding === "hex") return bytesToHex(bytes);
  return toBase64(bytes).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

export function soon(callback: () => void): void {
  setTimeout(callback, 0);
}

export function backgroundTimer(callback: () => void, ms: number): ReturnType<typeof setTimeout> {
  return setTimeout(callback, ms);
}
