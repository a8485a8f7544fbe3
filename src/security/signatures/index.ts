/** What is public of signed cards and webhooks. It runs wherever there is Web Crypto. */
export { generateKey, type Key, publicKey } from "./keys.ts";
export { type SignOptions, signCard } from "./sign-card.ts";
export { type CardSignature, type TrustedKeys, verifyCard } from "./verify-card.ts";
export { type ReceiverOptions, type WebhookReceiver, webhookReceiver } from "./webhook-receiver.ts";
