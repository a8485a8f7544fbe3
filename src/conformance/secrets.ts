import type { Departure } from "../bindings/transport.ts";
import type { ConnectOptions } from "../client/connect.ts";

const HIDDEN = "[hidden]";
const SHOWN_CHARACTERS = 1000;

/** Hides the start of `secret` too, which is all that is left of it where an error quotes only part of an answer. */
function without(text: string, secret: string): string {
  const [start, rest] = [secret.slice(0, 8), secret.slice(8)];
  const cut = text.split(start).map((piece, index) => {
    let same = 0;
    while (index > 0 && same < rest.length && piece[same] === rest[same]) same++;
    return piece.slice(same);
  });
  return cut.join(HIDDEN);
}

/** The credentials of one check, and the only way from what an agent said into a report. */
export class Secrets {
  readonly #known = new Set<string>();

  constructor({ token, apiKey = {}, basic, oauth, headers = {} }: ConnectOptions) {
    const keys = typeof apiKey === "string" ? [apiKey] : Object.values(apiKey);
    for (const value of [token, basic?.password, oauth?.clientSecret, ...keys]) this.#add(value);
    this.learn({ headers });
  }

  /** Takes note of what a call carries, which may be a token that was only just issued. */
  learn({ headers, query }: Departure): void {
    for (const [name, value] of Object.entries(headers)) {
      // The credential is what follows a scheme or a cookie's name. A short word would blot out ordinary text.
      if (!/^a2a-/i.test(name)) for (const word of value.match(/[^\s=;]{8,}/g) ?? []) this.#add(word);
    }
    for (const value of new URLSearchParams(query).values()) this.#add(value);
  }

  hide(text: string): string {
    const longestFirst = [...this.#known].sort((a, b) => b.length - a.length);
    return longestFirst.reduce(without, text);
  }

  /** Hides first and cuts afterwards, so that no half of a secret is left. */
  show(text: string): string {
    const hidden = this.hide(text);
    return hidden.length > SHOWN_CHARACTERS ? `${hidden.slice(0, SHOWN_CHARACTERS).toWellFormed()}…` : hidden;
  }

  #add(value: unknown): void {
    const secret = typeof value === "string" && value.trim();
    if (!secret) return;
    const inQuery = new URLSearchParams({ "": secret }).toString().slice(1);
    this.#known.add(secret).add(JSON.stringify(secret).slice(1, -1)).add(inQuery);
  }
}
