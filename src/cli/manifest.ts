import { createRequire } from "node:module";

interface Manifest {
  name: string;
  version: string;
  exports: Record<string, unknown>;
  dependencies: Record<string, string>;
  /** A project's own copy has none. */
  devDependencies?: Record<string, string>;
  allowScripts: Record<string, boolean>;
}

/** The package.json of the copy of Holdfast that is running. */
export const manifest: Manifest = createRequire(import.meta.url)("../../package.json");
