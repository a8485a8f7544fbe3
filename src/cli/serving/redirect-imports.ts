/** Leads every import of Holdfast to the running copy, so that no agent meets a second `A2AError` class. */
import { existsSync } from "node:fs";
import module, { type InitializeHook, type ResolveHook } from "node:module";
import { join, posix } from "node:path";
import { pathToFileURL } from "node:url";
import { manifest } from "../manifest.ts";

const require = module.createRequire(import.meta.url);

/** The file behind each of the package's exports. */
export const OWN_FILES: ReadonlyMap<string, string> = new Map(
  Object.keys(manifest.exports)
    .map((subpath) => posix.join(manifest.name, subpath))
    .map((name) => [name, require.resolve(name)]),
);

const BRIDGES = new URL("../../bridges/", import.meta.url).href;
/** A bridge must use the project's copy of its framework. The running copy of Holdfast may have none, or another version. */
const FRAMEWORK = /^(ai|@openai\/[^/]+|@langchain\/[^/]+)(?=\/|$)/;

let agentFiles: readonly string[] = [];

export const initialize: InitializeHook<readonly string[]> = (files) => {
  agentFiles = files;
};

export const resolve: ResolveHook = (specifier, context, next) => {
  const file = OWN_FILES.get(specifier);
  if (file) return { url: pathToFileURL(file).href, shortCircuit: true };
  const [framework] = (context.parentURL?.startsWith(BRIDGES) && FRAMEWORK.exec(specifier)) || [];
  const owner = framework && agentFiles.find((agentFile) => isInstalled(framework, agentFile));
  return next(specifier, owner ? { ...context, parentURL: pathToFileURL(owner).href } : context);
};

function isInstalled(name: string, from: string): boolean {
  const folders = module.createRequire(from).resolve.paths(name) ?? [];
  return folders.some((folder) => existsSync(join(folder, name)));
}

/** For the JavaScript modules that jiti leaves to Node. `files` are the absolute paths of those that are to be loaded. */
export function redirectNativeImports(files: readonly string[] = []): void {
  initialize(files);
  // Node 20 has only `register`, which later versions deprecate.
  if ("registerHooks" in module && typeof module.registerHooks === "function") module.registerHooks({ resolve });
  else module.register(import.meta.url, { data: files });
}
