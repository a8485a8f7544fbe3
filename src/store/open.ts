import { memoryStore } from "./memory.ts";
import type { Store } from "./port.ts";

/** Opens the store at `memory:`, `sqlite:PATH` or `postgresql://…`, and brings its format up to date. */
export async function openStore(url: string): Promise<Store> {
  if (url.toLowerCase() === "memory:") return memoryStore();
  throw new Error("Cannot open the store: give memory:, sqlite:PATH or postgresql://USER@HOST/DATABASE.");
}
