/** What `holdfast dev` and its workers tell each other. */
import type { ErrorCode, Server, TaskInspection } from "../../index.ts";

import type { MetricsFlags } from "../telemetry/settings.ts";

export interface DevFlags extends MetricsFlags {
  port?: number;
  consolePort?: number;
  store?: string;
  allowHost?: string[];
  cors?: string[];
}

/** Tells a worker that has loaded its agents to listen. To stop it, the channel is closed. */
export interface ListenRequest extends DevFlags {
  isFirst: boolean;
}

/** Asks a worker that listens to inspect a task. */
export interface InspectRequest {
  id: string;
  taskId: string;
}

export type WorkerMessage =
  | { kind: "imported"; path: string }
  | { kind: "loaded" }
  | { kind: "listening"; port: number; agents: Server["agents"] }
  | { kind: "inspected"; id: string; inspection: TaskInspection }
  | { kind: "inspected"; id: string; code: ErrorCode; message: string }
  | { kind: "failed"; message: string; hint?: string };
