/** Where OASF records are kept: in files, or in a Directory. */

import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { MOST_RECORDS, paged } from "../../bridges/oasf/pages.ts";
import { CARD_TYPE } from "../../client/discovery/catalog-entry.ts";
import { parseJsonFile } from "../../client/discovery/json-file.ts";
import { truncate } from "../../protocol/characters.ts";
import type { Upstreams } from "../upstreams.ts";

const FILE_BYTES = 64 * 2 ** 20;
/** A Directory's own limit is 4 MiB, before it indents the JSON. */
const RECORD_BYTES = 8 * 2 ** 20;
const PAGING = { size: "page_size", token: "page_token", items: "results", next: "nextPageToken" };

export interface Listed {
  /** Where it is, for the log. */
  readonly address: string;
  /** Whether this address always gives the same record. */
  readonly isImmutable?: boolean;
  read(): Promise<unknown>;
}

/** A file has a record or a list of them. Of a folder, the `.json` files count. */
export async function* inFiles(source: string): AsyncGenerator<Listed> {
  const path = fileURLToPath(source);
  if (!(await stat(path)).isDirectory()) return yield* await inFile(path);
  for (const name of (await readdir(path)).filter((each) => /^[^.].*\.json$/i.test(each)).sort()) {
    const address = join(path, name);
    yield* await inFile(address).catch((error: unknown) => [{ address, read: () => Promise.reject(error) }]);
  }
}

async function inFile(path: string): Promise<Listed[]> {
  if ((await stat(path)).size > FILE_BYTES) throw new RangeError(`The file is larger than ${FILE_BYTES} bytes`);
  const json = parseJsonFile(await readFile(path));
  if (!Array.isArray(json)) return [{ address: path, read: async () => json }];
  if (json.length > MOST_RECORDS) throw new RangeError(`The file has more than ${MOST_RECORDS} records`);
  return json.map((record, index) => ({ address: `${path}[${index}]`, read: async () => record }));
}

/** The source's own query, such as a `filter`, is passed on to the list. */
export async function* inDirectory(source: string, upstreams: Upstreams, signal: AbortSignal): AsyncGenerator<Listed> {
  const list = new URL(source);
  list.pathname = list.pathname.replace(/\/v1\/agents\/?$/, "");
  const root = new URL(list.origin + list.pathname);
  const filter = list.searchParams.get("filter") ?? "";
  if (!/\btype\s*=/.test(filter)) list.searchParams.set("filter", `${filter && `${filter} AND `}type=${CARD_TYPE}`);
  const get = (page: URL): Promise<Record<string, unknown>> =>
    upstreams.readDocument(source, page, "/v1/agents", { signal });
  for await (const { identifier } of paged(list, PAGING, get)) {
    const cid = /:cid:([a-z\d]{1,128})$/i.exec(String(identifier))?.[1];
    yield {
      address: `${source} ${truncate(String(identifier), 200)}`,
      isImmutable: true,
      async read() {
        if (!cid) throw new TypeError("The entry's identifier holds no CID");
        return upstreams.readDocument(source, root, `/v1/agents/${cid}/export`, { signal, maxBytes: RECORD_BYTES });
      },
    };
  }
}
