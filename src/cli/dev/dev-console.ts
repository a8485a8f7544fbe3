/** The console of `holdfast dev`. It outlives the workers, so a reload keeps its page and its log. */
import type { ChildProcess } from "node:child_process";
import { on } from "node:events";
import { type ConsoleServer, serveConsole } from "../../console/index.ts";
import { A2AError, type Server, type TaskInspection } from "../../index.ts";
import { print } from "../output/terminal.ts";
import type { InspectRequest, WorkerMessage } from "./messages.ts";

/** How long a worker may take to answer, in milliseconds. It may be stuck in a loop. */
const ANSWER_TIMEOUT = 10_000;

export class DevConsole {
  #port: number | undefined;
  #worker: ChildProcess | undefined;
  #server: ConsoleServer | undefined;
  #shown: string | undefined;

  constructor(port: number | undefined) {
    this.#port = port;
  }

  /** Shows what a worker serves. It starts again, at the same address, only if those are other agents. */
  async show(worker: ChildProcess, agents: Server["agents"]): Promise<void> {
    this.#worker = worker;
    if (this.#shown === JSON.stringify(agents)) return;
    await this.close();
    const entries = agents.map((agent) => ({ ...agent, inspect: (taskId: string) => this.#inspect(taskId) }));
    this.#server = await serveConsole(entries, { port: this.#port });
    this.#port = Number(new URL(this.#server.url).port || 80);
    if (this.#shown === undefined) print(`Console: ${this.#server.url}\n`);
    this.#shown = JSON.stringify(agents);
  }

  async close(): Promise<void> {
    await this.#server?.close();
  }

  async #inspect(taskId: string): Promise<TaskInspection> {
    const worker = this.#worker;
    if (worker?.connected) {
      const request: InspectRequest = { id: crypto.randomUUID(), taskId };
      const messages = on(worker, "message", { close: ["disconnect"], signal: AbortSignal.timeout(ANSWER_TIMEOUT) });
      worker.send(request, () => {});
      for await (const [message] of messages as AsyncIterable<[WorkerMessage]>) {
        if (message.kind !== "inspected" || message.id !== request.id) continue;
        if ("inspection" in message) return message.inspection;
        throw new A2AError(message.code, message.message);
      }
    }
    throw new A2AError("UNAVAILABLE", "The agent is not being served right now");
  }
}
