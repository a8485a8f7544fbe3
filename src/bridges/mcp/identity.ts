import { createRequire } from "node:module";

/** How both halves introduce themselves to an MCP peer. */
export const IMPLEMENTATION: { name: string; version: string } = {
  name: "holdfast",
  version: createRequire(import.meta.url)("../../../package.json").version,
};
