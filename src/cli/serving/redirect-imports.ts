/** Leads every import of Holdfast to the running copy, so that no agent meets a second `A2AError` class. */
import module, { type ResolveHook } from "node:module";
import { posix } from "node:path";
import { pathToFileURL } from "node:url";
import { manifest } from "../manifest.ts";

const require = module.createRequire(import.meta.url);

/** The file behind each of the package's exports. */
export const OWN_FILES: ReadonlyMap<string, string> = new Map(
  Object.keys(manifest.exports)
    .map((subpath) => posix.join(manifest.name, subpath))
    .map((name) => [name, require.resolve(name)]),
);

export const resolve: ResolveHook = (specifier, context, next) => {
  const file = OWN_FILES.get(specifier);
  return file ? { url: pathToFileURL(file).href, shortCircuit: true } : next(specifier, context);
};

/** For the JavaScript modules that jiti leaves to Node. */
export function redirectNativeImports(): void {
  // Node 20 has only `register`, which later versions deprecate.
  if ("registerHooks" in module && typeof module.registerHooks === "function") module.registerHooks({ resolve });
  else module.register(import.meta.url);
}
