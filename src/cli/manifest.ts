import { createRequire } from "node:module";

/** The package.json of the copy of Holdfast that is running. */
export const manifest: { name: string; version: string; exports: Record<string, unknown> } = createRequire(
  import.meta.url,
)("../../package.json");
