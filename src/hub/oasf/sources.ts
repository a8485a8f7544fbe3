/** Where OASF records are kept: in files, or in a Directory. */

import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { UpstreamReader } from "../../gateway/index.ts";
import { truncate } from "../../protocol/index.ts";
import { CARD_TYPE, paged, parseJsonFile } from "../../toolkit/index.ts";

export const MAX_RECORDS = 10_000;
const FILE_BYTES = 64 * 2 ** 20;
/** A Directory's own limit is 4 MiB, before it indents the JSON. */
const RECORD_BYTES = 8 * 2 ** 20;
const PAGING = { size: "page_size", token: "page_token", items: "results", next: "nextPageToken" };

export interface ListedRecord {
  /** Where it is, for the log. */
  readonly address: string;
  /** Whether this address always gives the same record. */
  readonly isImmutable?: boolean;
  read(): Promise<unknown>;
}

/** A file has a record or a list of them. Of a folder, the `.json` files count. */
export async function* inFiles(source: string): AsyncGenerator<ListedRecord> {
  const path = fileURLToPath(source);
  if (!(await stat(path)).isDirectory()) return yield* await inFile(path);
  for (const name of (await readdir(path)).filter((each) => /^[^.].*\.json$/i.test(each)).sort()) {
    const address = join(path, name);
    yield* await inFile(address).catch((error: unknown) => [{ address, read: () => Promise.reject(error) }]);
  }
}

async function inFile(path: string): Promise<ListedRecord[]> {
  if ((await stat(path)).size > FILE_BYTES) throw new RangeError(`The file is larger than ${FILE_BYTES} bytes`);
  const json = parseJsonFile(await readFile(path));
  if (!Array.isArray(json)) return [{ address: path, read: async () => json }];
  if (json.length > MAX_RECORDS) throw new RangeError(`The file has more than ${MAX_RECORDS} records`);
  return json.map((record, index) => ({ address: `${path}[${index}]`, read: async () => record }));
}

/** The source's own query, such as a `filter`, is passed on to the list. */
export async function* inDirectory(
  source: string,
  upstreams: UpstreamReader,
  signal: AbortSignal,
): AsyncGenerator<ListedRecord> {
  const list = new URL(source);
  list.pathname = `${list.pathname.replace(/\/v1\/agents\/?$|\/$/, "")}/v1/agents`;
  const owner = { url: source, catalog: source };
  const filter = list.searchParams.get("filter") ?? "";
  if (!/\btype\s*=/.test(filter)) list.searchParams.set("filter", `${filter && `${filter} AND `}type=${CARD_TYPE}`);
  function get(page: URL): Promise<Record<string, unknown>> {
    signal.throwIfAborted();
    return upstreams.readJson(page, owner);
  }
  for await (const { identifier } of paged(list, PAGING, get)) {
    const cid = /:cid:([a-z\d]{1,128})$/i.exec(String(identifier))?.[1];
    yield {
      address: `${source} ${truncate(String(identifier), 200)}`,
      isImmutable: true,
      async read() {
        if (!cid) throw new TypeError("The entry's identifier holds no CID");
        return upstreams.readJson(new URL(`${list.origin}${list.pathname}/${cid}/export`), owner, {
          maxBytes: RECORD_BYTES,
        });
      },
    };
  }
}
