import { connect } from "../../client/platforms/traced.ts";
import { memoryStore } from "../../store/memory.ts";
import { fetchOutbound } from "./fetch-outbound.ts";
import type { Runtime } from "./runtime.ts";

function logAt(level: string): (fields: object, msg: string) => void {
  const readable = (_key: string, value: unknown): unknown =>
    value instanceof Error ? { type: value.name, message: value.message, stack: value.stack } : value;
  return (fields, msg) => {
    const entry = { level, time: new Date().toISOString(), msg };
    try {
      console.error(JSON.stringify({ ...fields, ...entry }, readable));
    } catch {
      // A handler can throw anything, a cycle included.
      console.error(JSON.stringify(entry));
    }
  };
}

/** Where there are only the web's APIs: no files, no sockets and no resolver. */
export const runtime: Runtime = {
  connect,
  outbound: fetchOutbound,
  logger: async () => ({ info: logAt("info"), warn: logAt("warn"), error: logAt("error") }),
  async openStore(url) {
    if (/^\s*memory:\s*$/i.test(url)) return memoryStore();
    throw new Error(
      'Cannot open the store: SQLite and PostgreSQL need Node, Bun or Deno, and a bundle made with the "node" condition. Here there is only memory:.',
    );
  },
};
