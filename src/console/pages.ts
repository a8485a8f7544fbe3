/** The built pages, which are inside the package. */
import { readdir, readFile } from "node:fs/promises";
import { join, relative, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { lookup } from "mrmime";

interface StaticFile {
  readonly type: string;
  readonly body: Buffer;
}

const FOLDER = fileURLToPath(new URL("ui", import.meta.url));

/** Only what the folder lists is read, so no path reaches another file. Any view's address gives the one page. */
export async function pageAt(path: string): Promise<StaticFile | undefined> {
  const listed = await readdir(FOLDER, { recursive: true, withFileTypes: true }).catch(() => []);
  const files = listed.filter((entry) => entry.isFile()).map(({ parentPath, name }) => join(parentPath, name));
  const at = (wanted: string): string | undefined =>
    files.find((file) => `/${relative(FOLDER, file).replaceAll(sep, "/")}` === wanted);
  const file = at(path) ?? (/^\/(api|assets)\//.test(path) ? undefined : at("/index.html"));
  if (file === undefined) return undefined;
  const type = lookup(file) ?? "application/octet-stream";
  return { type: type.startsWith("text/") ? `${type}; charset=utf-8` : type, body: await readFile(file) };
}
