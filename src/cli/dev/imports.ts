import { Session } from "node:inspector";
import { createRequire } from "node:module";
import { isAbsolute, sep } from "node:path";
import { fileURLToPath } from "node:url";

const OUR_CODE = fileURLToPath(new URL("../..", import.meta.url));

/**
 * Tells of each of the user's files that this process loads, now or later. Only V8 sees them all, whether jiti
 * or Node loads them. JSON is no script, so it is found when the function given back is called.
 */
export function traceImports(found: (path: string) => void): () => void {
  function tell(name: string): void {
    const path = name.startsWith("file://") ? fileURLToPath(name) : name;
    if (isAbsolute(path) && !path.startsWith(OUR_CODE) && !path.split(sep).includes("node_modules")) found(path);
  }
  const session = new Session();
  session.connect();
  session.on("Debugger.scriptParsed", ({ params }) => tell(params.url));
  session.on("Debugger.scriptFailedToParse", ({ params }) => tell(params.url));
  session.post("Debugger.enable");
  session.post("Debugger.setSkipAllPauses", { skip: true });
  return () => Object.keys(createRequire(import.meta.url).cache).forEach(tell);
}
