import { jwtSigner, newKey, sha256 } from "#es256";
import { type Key, publicKey } from "../../security/signatures/keys.ts";
import { KEY_SET_LIFE, TOKEN_LIFE, TOKEN_TYPE, type WebhookClaims } from "../../security/signatures/webhook-token.ts";
import type { KeyValueStore } from "../../store/ports/index.ts";
import type { Clock } from "../../system/clock.ts";

interface KeyringSettings {
  readonly store: KeyValueStore;
  readonly clock: Clock;
  /** The agent's public address, which is the issuer of its tokens. */
  readonly url: () => string;
}

/** A private key, and the time from which it signs. Stored oldest first. */
interface StoredKey {
  readonly key: Key;
  readonly from: number;
}
interface Held {
  readonly entries: readonly StoredKey[];
  readonly signers: Map<StoredKey, ReturnType<typeof jwtSigner>>;
}

/** How stale a replica's copy of the keys may be. */
const REREAD_AFTER = 10_000;
/** Outlasts every copy of the key set, and every token, with room for clocks that differ. */
const OVERLAP = 2 * Math.max(KEY_SET_LIFE, TOKEN_LIFE) * 1000;

/** The keys that sign one agent's webhooks. They live in the store, and the first is made when it is needed. */
export class Keyring {
  readonly #settings: KeyringSettings;
  readonly #name: string;
  #copy: { readonly until: number; readonly held: Promise<Held> } | undefined;
  #issuer: string | undefined;

  constructor(settings: KeyringSettings, agentId: string) {
    this.#settings = settings;
    this.#name = `webhook-keys ${JSON.stringify(agentId)}`;
  }

  /** The JWT for one attempt at a delivery. */
  async sign(about: Pick<WebhookClaims, "aud" | "jti" | "taskId">, body: string): Promise<string> {
    const { entries, signers } = await this.#held();
    const now = this.#settings.clock.now();
    const entry = entries.reduce((chosen, each) => (each.from <= now ? each : chosen));
    const signer = signers.get(entry) ?? jwtSigner(entry.key, TOKEN_TYPE);
    signers.set(entry, signer);
    this.#issuer ??= this.#settings.url();
    const iat = Math.floor(now / 1000);
    const claims = { iss: this.#issuer, ...about, iat, exp: iat + TOKEN_LIFE, bodySha256: await sha256(body) };
    return (await signer)(claims satisfies WebhookClaims);
  }

  async publicKeys(): Promise<Key[]> {
    return this.#live((await this.#held()).entries).map(({ key }) => ({ ...publicKey(key), use: "sig" }));
  }

  /** Publishes a key that takes over once every receiver can know it or, with `revoke`, at once and alone. */
  async rotate(revoke: boolean): Promise<void> {
    const { store, clock } = this.#settings;
    const key = await newKey();
    for (let swapped = false; !swapped; ) {
      const stored = await this.#stored();
      const entries: StoredKey[] = revoke
        ? [{ key, from: 0 }]
        : [...this.#live(JSON.parse(stored)), { key, from: clock.now() + OVERLAP }];
      swapped = await store.swapSetting(this.#name, stored, JSON.stringify(entries));
    }
    this.#copy = undefined;
  }

  #live(entries: readonly StoredKey[]): StoredKey[] {
    const now = this.#settings.clock.now();
    return entries.filter((_, index) => now < (entries[index + 1]?.from ?? now) + OVERLAP);
  }

  #held(): Promise<Held> {
    const now = this.#settings.clock.now();
    if (this.#copy && now < this.#copy.until) return this.#copy.held;
    const held = this.#stored().then((stored): Held => ({ entries: JSON.parse(stored), signers: new Map() }));
    this.#copy = { until: now + REREAD_AFTER, held };
    held.catch(() => {
      this.#copy = undefined;
    });
    return held;
  }

  /** Of replicas that race to make the first key, one wins, and all read that one. */
  async #stored(): Promise<string> {
    const { store } = this.#settings;
    for (;;) {
      const stored = await store.setting(this.#name);
      if (stored !== undefined) return stored;
      await store.swapSetting(this.#name, undefined, JSON.stringify([{ key: await newKey(), from: 0 }]));
    }
  }
}
