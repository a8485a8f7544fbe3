import type { HttpClient } from "../../bindings/http/client.ts";
import { fetchKeySet } from "./key-set.ts";
import { type Key, publicKey } from "./keys.ts";
import { KEY_SET_LIFE, TOKEN_TYPE, type WebhookClaims } from "./webhook-token.ts";

/** Strangers can name any key, so they must not decide how often keys are fetched. */
const REFETCH_COOLDOWN = 5000;
const CLOCK_SKEW = 60;

/** Why a call was not accepted, and the status that says so. */
export class Refusal extends Error {
  override readonly name = "Refusal";
  readonly status: number;
  constructor(status: number, message: string, options?: ErrorOptions) {
    super(message, options);
    this.status = status;
  }
}

type CheckedClaims = Pick<WebhookClaims, "jti" | "taskId" | "bodySha256">;

/** Gives the function that checks a webhook's JWT against the keys at `keyUrl`, and throws a `Refusal`. */
export function tokenChecker(
  http: HttpClient,
  keyUrl: URL,
  audience: string,
): (token: string) => Promise<CheckedClaims> {
  let held = { keys: [] as Key[], until: 0 };
  let latest: { at: number; done: Promise<void> } | undefined;

  async function refresh(at: number): Promise<void> {
    held = { keys: (await fetchKeySet(http, keyUrl)).map(publicKey), until: at + KEY_SET_LIFE * 1000 };
  }

  async function keyFor({ kid }: { kid?: string }): Promise<Key> {
    const now = Date.now();
    const find = (): Key | undefined => held.keys.find((key) => key.kid === kid);
    if (now >= held.until || !find()) {
      if (!latest || now - latest.at >= REFETCH_COOLDOWN) latest = { at: now, done: refresh(now) };
      await latest.done.catch((cause: unknown) => {
        throw new Refusal(503, "The agent's keys could not be read", { cause });
      });
    }
    const key = find();
    if (!key) throw new Error("the key is not one of the agent's");
    return key;
  }

  return async (token) => {
    const { jwtVerify } = await import("jose");
    const rules = { algorithms: ["ES256"], typ: TOKEN_TYPE, audience, clockTolerance: CLOCK_SKEW };
    const { payload } = await jwtVerify(token, keyFor, { ...rules, requiredClaims: ["exp"] }).catch((cause: Error) => {
      throw cause instanceof Refusal ? cause : new Refusal(401, `The signature is not valid: ${cause.message}`);
    });
    const { jti, taskId, bodySha256 } = payload;
    if (typeof jti === "string" && typeof taskId === "string" && typeof bodySha256 === "string")
      return { jti, taskId, bodySha256 };
    throw new Refusal(401, "The signature lacks jti, taskId or bodySha256");
  };
}
