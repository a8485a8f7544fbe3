import type { Arrival } from "../bindings/endpoint.ts";
import { isObject } from "../protocol/decode.ts";
import { A2AError } from "../protocol/errors.ts";
import type { Caller, Proof, Scheme } from "./scheme.ts";

/** An authenticated caller, and the scheme that vouches for it. */
export interface Identity {
  readonly scheme: string;
  readonly caller: Caller;
}

/** @throws UNAUTHENTICATED, with the scheme's challenge. */
export async function authenticate(scheme: Scheme<unknown>, arrival: Arrival): Promise<Identity> {
  const proof = await scheme.verify(arrival);
  // A lookup such as `callers[token]` finds a function or an empty object for the token "constructor" or "__proto__".
  if (!proof || !isObject(proof.caller) || typeof proof.caller.id !== "string" || proof.caller.id === "") {
    throw new A2AError("UNAUTHENTICATED", "This agent needs valid credentials. Its card says which kind.", {
      challenge: scheme.challenge,
    });
  }
  return { scheme: scheme.name, caller: { ...withoutCredential(proof), id: proof.caller.id } };
}

/** A short credential can equal an honest value, such as a user's name, so it is dropped only under a telling key. */
function withoutCredential({ caller, credential }: Proof<unknown>): object {
  const leaks = (key: string, value: unknown): boolean =>
    typeof value === "string" &&
    value.includes(credential) &&
    (credential.length >= 16 || /token|key|secret|password|credential|authorization/i.test(key));
  return JSON.parse(JSON.stringify(caller, (key, value) => (leaks(key, value) ? undefined : value)));
}
