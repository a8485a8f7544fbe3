/** What `holdfast dev` and its workers tell each other. */

export interface DevFlags {
  port?: number;
  store?: string;
  allowHost?: string[];
  cors?: string[];
}

/** Tells a worker that has loaded its agents to listen. To stop it, the channel is closed. */
export interface Order extends DevFlags {
  isFirst: boolean;
}

export type Report =
  | { kind: "imported"; path: string }
  | { kind: "loaded" }
  | { kind: "listening"; port: number }
  | { kind: "failed"; message: string; hint?: string };
