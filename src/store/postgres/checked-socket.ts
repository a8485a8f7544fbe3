import { once } from "node:events";
import { isIP, Socket } from "node:net";
import { Duplex } from "node:stream";
import { type ConnectionOptions, connect as connectTls, TLSSocket } from "node:tls";
import type { AuthenticationCheck } from "./authentication.ts";

/** The message SSLRequest: its length, and its code. */
const SSL_REQUEST = Buffer.from("0000000804d2162f", "hex");

type Callback = (error?: Error | null) => void;

export interface TlsSettings {
  readonly options: ConnectionOptions;
  /** `sslnegotiation=direct`: TLS begins without asking the server first. */
  readonly isDirect: boolean;
}

/**
 * A socket for pg's `stream` option, whose bytes pass an `AuthenticationCheck`. It starts TLS itself, and pg is told to
 * use none, since pg's own TLS would hide the bytes from it. Its public methods are those of Node's sockets.
 */
export class CheckedSocket extends Duplex {
  readonly #check: AuthenticationCheck;
  readonly #tls: TlsSettings | undefined;
  readonly #tcp = new Socket();
  #socket: Socket = this.#tcp;

  constructor(check: AuthenticationCheck, tls: TlsSettings | undefined) {
    super({ allowHalfOpen: false });
    this.#check = check;
    this.#tls = tls;
  }

  connect(portOrPath: number | string, host = "localhost"): this {
    this.#closeWith(this.#tcp);
    this.#open(portOrPath, host).catch((error: Error) => this.destroy(error));
    return this;
  }

  setNoDelay(noDelay?: boolean): this {
    this.#tcp.setNoDelay(noDelay);
    return this;
  }

  setKeepAlive(enable?: boolean, initialDelay?: number): this {
    this.#tcp.setKeepAlive(enable, initialDelay);
    return this;
  }

  ref(): this {
    this.#socket.ref();
    return this;
  }

  unref(): this {
    this.#socket.unref();
    return this;
  }

  /** Channel binding signs a hash of it. */
  getPeerCertificate(): object {
    return this.#socket instanceof TLSSocket ? this.#socket.getPeerCertificate() : {};
  }

  override _read(): void {
    if (this.#socket.isPaused()) this.#socket.resume();
  }

  override _writev(chunks: { chunk: Buffer }[], done: Callback): void {
    const data = Buffer.concat(chunks.map(({ chunk }) => chunk));
    if (this.#passes(() => this.#check.fromClient(data))) this.#socket.write(data, done);
  }

  override _final(done: Callback): void {
    this.#socket.end(done);
  }

  override _destroy(error: Error | null, done: Callback): void {
    this.#socket.destroy();
    done(error);
  }

  async #open(portOrPath: number | string, host: string): Promise<void> {
    this.#tcp.connect(typeof portOrPath === "string" ? { path: portOrPath } : { port: portOrPath, host });
    await once(this.#tcp, "connect");
    if (this.#tls) await this.#startTls(this.#tls, host);
    this.#socket.on("data", (chunk: Buffer) => {
      if (!this.#passes(() => this.#check.fromServer(chunk))) return;
      if (!this.push(chunk)) this.#socket.pause();
    });
    this.emit("connect");
  }

  async #startTls({ options, isDirect }: TlsSettings, host: string): Promise<void> {
    if (!isDirect) {
      this.#tcp.write(SSL_REQUEST);
      const answer = String((await once(this.#tcp, "data"))[0]);
      if (answer === "N") throw new Error("The server does not support SSL connections");
      if (answer !== "S") throw new Error("There was an error establishing an SSL connection");
    }
    this.#socket = connectTls({
      ...options,
      // pg's pool hides the key from spreading, to keep it out of logs.
      key: options.key,
      socket: this.#tcp,
      host,
      servername: isIP(host) ? undefined : host,
      ALPNProtocols: isDirect ? ["postgresql"] : undefined,
    });
    this.#closeWith(this.#socket);
    await once(this.#socket, "secureConnect");
  }

  #closeWith(socket: Socket): void {
    socket.on("error", (error) => this.destroy(error));
    socket.on("close", () => this.destroy());
  }

  /** Runs a check, and hangs up if it throws. */
  #passes(check: () => void): boolean {
    try {
      check();
      return true;
    } catch (error) {
      this.destroy(error instanceof Error ? error : new Error(String(error)));
      return false;
    }
  }
}
