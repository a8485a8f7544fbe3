import { randomUUID } from "node:crypto";
import type { StreamResponse, Task } from "holdfast-a2a";
import { Connection } from "./connection.ts";
import { check, checkCompleted } from "./operation.ts";

/** Members to add, as JSON text with a leading comma: a request is never built as an object, to keep the load cheap. */
interface Additions {
  parts?: string;
  message?: string;
  request?: string;
}

/** A SendMessage request as JSON. `text` must need no escaping. */
export function sendRequest(text: string, { parts = "", message = "", request = "" }: Additions = {}): string {
  return `{"message":{"messageId":"${randomUUID()}","role":"ROLE_USER","parts":[{"text":"${text}"}${parts}]${message}}${request}}`;
}

/** Differs every time, so that a reply to another request fails its check. */
export function echoText(): string {
  return `echo ${randomUUID()}`;
}

/** One caller over JSON-RPC. */
export class Caller {
  readonly #connection: Connection;
  #id = 0;

  constructor(url: URL, token?: string, version?: string) {
    this.#connection = new Connection(url, token && `authorization: Bearer ${token}\r\n`, version);
  }

  async call<T>(method: string, params: string): Promise<T> {
    return this.#resultOf(await this.#post(method, params));
  }

  /** Sends a text, and checks that it comes back in a completed task. */
  async complete(text: string, additions?: Additions): Promise<Task> {
    const { task } = this.#resultOf<{ task?: Task }>(await this.#post("SendMessage", sendRequest(text, additions)));
    checkCompleted(task, text);
    return task;
  }

  async stream(text: string): Promise<StreamResponse[]> {
    const lines = (await this.#post("SendStreamingMessage", sendRequest(text))).split("\n");
    return lines.filter((line) => line.startsWith("data:")).map((line) => this.#resultOf(line.slice(5)));
  }

  #post(method: string, params: string): Promise<string> {
    return this.#connection.post(`{"jsonrpc":"2.0","id":${++this.#id},"method":"${method}","params":${params}}`);
  }

  #resultOf<T>(json: string): T {
    const reply = JSON.parse(json);
    check(reply.id === this.#id && reply.result, "a result", reply);
    return reply.result;
  }
}
