import type { OutboundCall } from "../../bindings/transport.ts";
import { truncate } from "../../protocol/characters.ts";
import { type HeaderOptions, holdsCredentials, withHeaders } from "../calls/headers.ts";
import type { CredentialOptions } from "./credentials.ts";

const HIDDEN = "[hidden]";
const SHOWN_CHARACTERS = 1000;
/** This much of a secret is recognised by itself. It may be all that is left where an error quotes part of an answer. */
const PREFIX_LENGTH = 8;

/** A short secret is also a part of ordinary words, and a very short one is an ordinary word, so context decides. */
function startOf(secret: string): string {
  const literal = secret.slice(0, PREFIX_LENGTH).replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  if (secret.length >= PREFIX_LENGTH) return literal;
  if (secret.length >= 5) return `(?<!\\w)${literal}(?!\\w)`;
  return `(?<=["'=]|\\b(?:[Bb]earer|[Tt]oken|[Kk]ey|[Pp]assword|[Ss]ecret):? )${literal}(?![\\w-]|\\.\\w|\\\\?":)`;
}

/** Keeps credentials out of reports and diagnostics, even when an agent repeats one. */
export class Secrets {
  readonly #known = new Set<string>();
  #starts: RegExp | undefined;

  constructor({
    token,
    apiKey = {},
    basic,
    oauth,
    headers = {},
  }: CredentialOptions & Pick<HeaderOptions, "headers"> = {}) {
    const keys = typeof apiKey === "string" ? [apiKey] : Object.values(apiKey);
    for (const value of [token, basic?.password, oauth?.clientSecret, ...keys]) this.add(value);
    this.learn({ headers });
  }

  /** As it is, and as JSON and a query spell it. Anything but text is passed over. */
  add(value: unknown): void {
    const secret = typeof value === "string" && value.trim();
    if (!secret || this.#known.has(secret)) return;
    const inQuery = new URLSearchParams({ "": secret }).toString().slice(1);
    this.#known.add(secret).add(JSON.stringify(secret).slice(1, -1)).add(inQuery);
    this.#starts = undefined;
  }

  /** Takes note of what a call carries, which may be a token that was only just issued. */
  learn({ headers, query }: OutboundCall): void {
    for (const [name, value] of Object.entries(headers)) {
      // The credential is what follows a scheme or a cookie's name. A short word would blot out ordinary text.
      if (!/^a2a-/i.test(name)) for (const word of value.match(/[^\s=;]{8,}/g) ?? []) this.add(word);
    }
    for (const value of new URLSearchParams(query).values()) this.add(value);
  }

  hide(text: string): string {
    if (this.#known.size === 0) return text;
    this.#starts ??= new RegExp([...this.#known].map(startOf).join("|"), "g");
    let shown = "";
    let end = 0;
    for (const { index } of text.matchAll(this.#starts)) {
      if (index >= end) shown += text.slice(end, index) + HIDDEN;
      // Several may begin alike, as all JWTs do.
      for (const secret of this.#known) {
        let same = 0;
        while (same < secret.length && text[index + same] === secret[same]) same++;
        end = Math.max(end, index + same);
      }
    }
    return shown + text.slice(end);
  }

  /** Hides first and cuts afterwards, so that no half of a secret is left. */
  show(text: string): string {
    const hidden = this.hide(text);
    return hidden.length > SHOWN_CHARACTERS ? `${truncate(hidden, SHOWN_CHARACTERS)}…` : hidden;
  }
}

/** Whether these options of `connect` give the agent a credential. Any header of your own counts as one. */
export function hasCredentials(options: CredentialOptions & Pick<HeaderOptions, "headers"> = {}): boolean {
  const { token, apiKey, basic, oauth, tls, headers } = options;
  return Boolean(token || apiKey || basic || oauth || tls?.cert) || holdsCredentials(withHeaders({ headers }));
}
