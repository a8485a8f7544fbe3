/** What the sender and the receiver of a signed webhook agree on. Times are in seconds. */

export const WEBHOOK_KEYS_PATH = "/.well-known/jwks.json";
export const TOKEN_HEADER = "webhook-jwt";
export const TOKEN_TYPE = "a2a-webhook+jwt";
export const TOKEN_LIFE = 300;
/** How long a receiver may keep a key set. A new key is published for longer than this before it signs. */
export const KEY_SET_LIFE = 300;

export interface WebhookClaims {
  /** The agent's address. */
  readonly iss: string;
  /** The webhook's URL. */
  readonly aud: string;
  readonly iat: number;
  readonly exp: number;
  /** The `Webhook-Id`: the same on every attempt at one event. */
  readonly jti: string;
  readonly taskId: string;
  /** In base64url. */
  readonly bodySha256: string;
}
