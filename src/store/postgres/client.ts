import { Socket } from "node:net";
import type { Duplex } from "node:stream";
import pg from "pg";
import { AuthenticationCheck, type AuthenticationRules } from "./authentication.ts";
import { CheckedSocket } from "./checked-socket.ts";

export interface ClientConfig extends pg.PoolConfig {
  readonly authentication?: AuthenticationRules;
}

/** pg's client on a socket that it is given, so that the socket can be checked and destroyed. */
export class Client extends pg.Client {
  readonly #socket: Duplex;

  constructor({ authentication, ...config }: ClientConfig = {}) {
    const socket = authentication ? checkedSocket(authentication, config) : new Socket();
    const withoutTls = { ssl: false, sslnegotiation: "postgres" } as const;
    super({ ...config, ...(authentication && withoutTls), stream: () => socket });
    this.#socket = socket;
    // The pool listens only once `connect` has resolved, and the server's goodbye can be in the same packet as its welcome.
    // The next query reports it.
    this.on("error", () => {});
  }

  /**
   * After a server's wrong proof of the password, pg leaves the connection open, and calls a callback again with success
   * if the server goes on. A promise settles only once.
   */
  override connect(): Promise<pg.Client>;
  override connect(callback: (error: Error | null, client: pg.Client) => void): void;
  override connect(callback?: (error: Error | null, client: pg.Client) => void): Promise<pg.Client> | undefined {
    const connecting = super.connect();
    connecting.catch(() => this.destroy());
    if (!callback) return connecting;
    connecting.then(
      () => callback(null, this),
      (error: Error) => callback(error, this),
    );
    return undefined;
  }

  /** Hangs up without waiting for the server, which would never close its end if it has gone silent. */
  destroy(): void {
    this.#socket.destroy();
  }
}

function checkedSocket(rules: AuthenticationRules, { ssl, sslnegotiation }: pg.ClientConfig): CheckedSocket {
  const tls = ssl ? { options: ssl === true ? {} : ssl, isDirect: sslnegotiation === "direct" } : undefined;
  return new CheckedSocket(new AuthenticationCheck(rules), tls);
}
