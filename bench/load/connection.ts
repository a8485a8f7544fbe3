import { connect, type Socket } from "node:net";

const NOTHING = Buffer.alloc(0);
/** Every socket reads into this, which spares an allocation and a stream's machinery for each read. */
const INBOX = Buffer.allocUnsafe(256 * 1024);

/**
 * One kept-alive HTTP/1.1 connection, with one POST at a time. It is written on a bare socket because the load has a
 * single core, and has to cost less than the fastest server that it measures.
 */
export class Connection {
  readonly #url: URL;
  readonly #head: string;
  #socket: Socket | undefined;
  #waiting: { resolve(body: string): void; reject(error: Error): void } | undefined;
  #expecting: "head" | "chunk" | "end" = "head";
  #status = "";
  /** Bytes of the body, or of its chunk, still to come. */
  #remaining = 0;
  /** The start of a head or of a chunk's size line. */
  #partial = NOTHING;
  #body = "";

  /** @param headers Further header lines, each with its line break. */
  constructor(url: URL, headers = "", version = "1.0") {
    this.#url = url;
    this.#head = `POST ${url.pathname} HTTP/1.1\r\nhost: ${url.host}\r\n${headers}a2a-version: ${version}\r\ncontent-type: application/json\r\ncontent-length: `;
  }

  /** Gives the body of a 200 response. Both bodies are ASCII. */
  post(body: string): Promise<string> {
    this.#socket ??= this.#open();
    this.#socket.write(`${this.#head}${body.length}\r\n\r\n${body}`, "latin1");
    return new Promise((resolve, reject) => {
      this.#waiting = { resolve, reject };
    });
  }

  #open(): Socket {
    const callback = (size: number): boolean => {
      this.#read(INBOX.subarray(0, size));
      return true;
    };
    const { hostname: host, port } = this.#url;
    // A server may close a connection that is idle between rounds.
    const closed = (error = new Error("The server closed the connection")): void => {
      if (this.#socket !== socket) return;
      this.#socket = undefined;
      this.#waiting?.reject(error);
    };
    const socket = connect({ host, port: Number(port), noDelay: true, onread: { buffer: INBOX, callback } });
    return socket.on("error", closed).on("end", closed);
  }

  #read(fresh: Buffer): void {
    const bytes = this.#partial.length > 0 ? Buffer.concat([this.#partial, fresh]) : fresh;
    let at = 0;
    while (at < bytes.length) {
      if (this.#remaining > 0) {
        const end = Math.min(bytes.length, at + this.#remaining);
        this.#body += bytes.toString("latin1", at, end);
        this.#remaining -= end - at;
        at = end;
      } else {
        const next = this.#expecting === "head" ? this.#readHead(bytes, at) : this.#readSize(bytes, at);
        if (next === undefined) break;
        at = next;
      }
      if (this.#expecting === "end" && this.#remaining === 0) this.#finish();
    }
    this.#partial = at < bytes.length ? Buffer.from(bytes.subarray(at)) : NOTHING;
  }

  /** Stops before the blank line of a chunked response, so that every size line starts with a line break. */
  #readHead(bytes: Buffer, at: number): number | undefined {
    const end = bytes.indexOf("\r\n\r\n", at, "latin1");
    if (end < 0) return undefined;
    const head = bytes.toString("latin1", at, end);
    const length = /\ncontent-length: (\d+)/i.exec(head)?.[1];
    this.#status = head.slice(9, 12);
    this.#expecting = length === undefined ? "chunk" : "end";
    this.#remaining = Number(length ?? 0);
    return end + (length === undefined ? 2 : 4);
  }

  #readSize(bytes: Buffer, at: number): number | undefined {
    const end = bytes.indexOf(10, at + 2);
    if (end < 0) return undefined;
    this.#remaining = Number.parseInt(bytes.toString("latin1", at + 2, end), 16);
    if (this.#remaining !== 0) return end + 1;
    if (bytes.length < end + 3) return undefined;
    this.#expecting = "end";
    return end + 3;
  }

  #finish(): void {
    if (this.#status === "200") this.#waiting?.resolve(this.#body);
    else this.#waiting?.reject(new Error(`HTTP ${this.#status}: ${this.#body.slice(0, 1000)}`));
    this.#waiting = undefined;
    this.#expecting = "head";
    this.#body = "";
  }
}
