import type { RegistryOptions } from "../../client/index.ts";
import { checkOptions, type KnownOptions, namedUrl, paged } from "../../toolkit/index.ts";
import type { OasfRecord } from "./record.ts";

const PAGING = { size: "pageSize", token: "pageToken", items: "items", next: "pageToken" };

const OPTIONS: KnownOptions<RegistryOptions> = {
  token: true,
  headers: true,
  tls: true,
  allowHosts: true,
  fetch: "function",
  resolve: "function",
  signal: true,
  timeout: true,
  nats: true,
  onRequest: "function",
};

/** The records of the agents that this caller may see at a Holdfast hub. They are as the hub gave them, unchecked. */
export async function readHubRecords(hub: string | URL, options: RegistryOptions = {}): Promise<OasfRecord[]> {
  checkOptions("readHubRecords", options, OPTIONS);
  const { readJson } = await import("../../client/node.ts");
  const list = namedUrl(hub);
  list.pathname = `${list.pathname.replace(/\/$/, "")}/oasf`;
  const records: OasfRecord[] = [];
  for await (const record of paged(list, PAGING, (page) => readJson(page, options))) records.push(Object(record));
  return records;
}
