/**
 * `channel_binding=require` and `require_auth`, which pg does not enforce. They are checked on the bytes of the
 * connection, as "Message Formats" in PostgreSQL's manual describes them.
 */
import { oneOf, type Parameters } from "./parameters.ts";

const METHODS = ["password", "md5", "gss", "sspi", "scram-sha-256", "oauth", "none"];

/** A server's message begins with its type and its length. An authentication request goes on with a code. */
const HEADER_BYTES = 5;
const REQUEST_BYTES = HEADER_BYTES + 4;
const AUTHENTICATION = "R".charCodeAt(0);
const READY_FOR_QUERY = "Z".charCodeAt(0);
const REQUEST = { ok: 0, cleartextPassword: 3, md5Password: 5, sasl: 10, saslContinue: 11, saslFinal: 12 };
const BOUND_MECHANISM = "SCRAM-SHA-256-PLUS\0";

export interface AuthenticationRules {
  readonly mustBind: boolean;
  readonly allowedMethods: readonly string[];
}

/** `undefined` if the parameters require nothing. */
export function authenticationRules(parameters: Parameters): AuthenticationRules | undefined {
  const mustBind = oneOf(parameters, "channel_binding", ["disable", "prefer", "require"]) === "require";
  if (!mustBind && parameters.require_auth === undefined) return undefined;
  return { mustBind, allowedMethods: allowedMethods(parameters.require_auth) };
}

/** `require_auth` lists either the methods to allow, or those to refuse, each after a "!". */
function allowedMethods(list: string | undefined): string[] {
  if (list === undefined) return METHODS;
  const entries = list.split(",");
  if (entries.every((entry) => METHODS.includes(entry))) return entries;
  if (entries.every((entry) => entry.startsWith("!") && METHODS.includes(entry.slice(1)))) {
    return METHODS.filter((method) => !entries.includes(`!${method}`));
  }
  throw new Error(`require_auth (PGREQUIREAUTH) must list some of ${METHODS.join(", ")}, all or none after a "!"`);
}

/**
 * Is shown one connection's bytes before they are passed on, and throws for those that break the rules. So such a server
 * gets neither the password nor a statement. It reads to the end, since pg would answer a request at any time.
 */
export class AuthenticationCheck {
  readonly #rules: AuthenticationRules;
  /** The start of a message whose header is not complete yet. */
  #partial: Buffer = Buffer.alloc(0);
  /** What is still to come of the message that was last looked at. */
  #bytesToSkip = 0;
  #sasl: "unrequested" | "requested" | "chosen" = "unrequested";
  #hasAuthenticated = false;

  constructor(rules: AuthenticationRules) {
    this.#rules = rules;
  }

  fromServer(chunk: Buffer): void {
    const data = this.#partial.length > 0 ? Buffer.concat([this.#partial, chunk]) : chunk;
    let at = this.#bytesToSkip;
    while (at + HEADER_BYTES <= data.length) {
      const type = data[at];
      const size = 1 + data.readUInt32BE(at + 1);
      if (size < (type === AUTHENTICATION ? REQUEST_BYTES : HEADER_BYTES))
        throw new Error("the server sent a malformed message");
      if (type === AUTHENTICATION) {
        if (at + REQUEST_BYTES > data.length) break;
        this.#onRequest(data.readInt32BE(at + HEADER_BYTES));
      }
      if (type === READY_FOR_QUERY && !this.#hasAuthenticated) this.#require("none");
      at += size;
    }
    this.#partial = data.subarray(at);
    this.#bytesToSkip = Math.max(0, at - data.length);
  }

  /** The client's first SASL message names the mechanism that it chose, and holds nothing of the password. */
  fromClient(chunk: Buffer): void {
    if (this.#sasl !== "requested") return;
    this.#sasl = "chosen";
    const mechanism = chunk.toString("latin1", HEADER_BYTES, HEADER_BYTES + BOUND_MECHANISM.length);
    this.#require("scram-sha-256", mechanism === BOUND_MECHANISM);
  }

  #onRequest(code: number): void {
    switch (code) {
      case REQUEST.cleartextPassword:
      case REQUEST.md5Password:
        this.#require(code === REQUEST.md5Password ? "md5" : "password");
        this.#hasAuthenticated = true;
        break;
      case REQUEST.sasl:
        // pg would begin again, with a mechanism that nothing has checked.
        if (this.#sasl !== "unrequested") throw new Error("the server began its authentication twice");
        this.#sasl = "requested";
        break;
      case REQUEST.saslFinal:
        // This is the server's proof of the password. pg fails the connection if it is wrong or comes out of turn.
        this.#hasAuthenticated = true;
        break;
      case REQUEST.saslContinue:
      case REQUEST.ok:
        break;
      default:
        throw new Error("the server asks for a kind of authentication, such as GSSAPI, that Holdfast does not support");
    }
  }

  #require(method: string, isBound = false): void {
    if (this.#rules.mustBind && !isBound)
      throw refusal(`${method}, without channel binding`, "channel_binding=require");
    if (!this.#rules.allowedMethods.includes(method)) throw refusal(method, "require_auth");
  }
}

function refusal(offered: string, parameter: string): Error {
  const remedy = "Correct the server's authentication, or remove the parameter";
  return new Error(`the server's authentication is ${offered}, against ${parameter}. ${remedy}`);
}
