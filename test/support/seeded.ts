import { hash } from "node:crypto";

/** Numbers from 0 up to 1 that depend on `seed` alone. */
export function seeded(seed: number | string): () => number {
  let drawn = 0;
  return () => hash("sha256", `${seed} ${drawn++}`, "buffer").readUInt32BE() / 2 ** 32;
}
