import { Worker } from "node:worker_threads";
import type { MigrationProgress, OpenOptions } from "../progress.ts";
import type { Request, WorkerReply } from "./worker.ts";

/** The main thread's end of the writing thread. It keeps the process alive only while a request is under way. */
export class WriterThread {
  readonly #path: string;
  readonly #options: OpenOptions;
  readonly #waiting: { resolve(value: unknown): void; reject(error: Error): void }[] = [];
  #worker: Worker | undefined;
  #closed = false;

  constructor(path: string, options: OpenOptions) {
    this.#options = options;
    this.#path = path;
  }

  request<T>(request: Request): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.#closed) throw new Error("The store is closed.");
      this.#worker ??= this.#start();
      this.#worker.postMessage(request);
      if (this.#waiting.push({ resolve, reject }) === 1) this.#worker.ref();
    });
  }

  async close(): Promise<void> {
    const closing = this.#worker && this.request("close");
    this.#closed = true;
    await closing;
    await this.#worker?.terminate();
  }

  #start(): Worker {
    // The host's flags may name loaders, or be ones that a thread refuses.
    const worker = new Worker(new URL("./worker.js", import.meta.url), { workerData: this.#path, execArgv: [] });
    let failure = new Error("The store's writing thread has stopped.");
    worker.on("message", (message: WorkerReply[] | MigrationProgress) => {
      if (!Array.isArray(message)) return this.#options.onProgress?.(message);
      for (const reply of message) {
        const waiter = this.#waiting.shift();
        if ("error" in reply) waiter?.reject(new Error(`Cannot write to ${this.#path}: ${reply.error}.`));
        else waiter?.resolve(reply.value);
      }
      if (this.#waiting.length === 0 && !this.#closed) worker.unref();
    });
    worker.on("error", (error) => {
      failure = error;
    });
    // The next request starts another.
    worker.on("exit", () => {
      this.#worker = undefined;
      for (const waiter of this.#waiting.splice(0)) waiter.reject(failure);
    });
    return worker;
  }
}
