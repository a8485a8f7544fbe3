import { namedUrl } from "../../client/discovery/addresses.ts";
import type { RegistryOptions } from "../../client/registry/client.ts";
import { REGISTRY_OPTIONS } from "../../client/registry/client.ts";
import { checkOptions } from "../../protocol/options.ts";
import { paged } from "./pages.ts";
import type { OasfRecord } from "./record.ts";

const PAGING = { size: "pageSize", token: "pageToken", items: "items", next: "pageToken" };

/** The records of the agents that this caller may see at a Holdfast hub. They are as the hub gave them, unchecked. */
export async function readHubRecords(hub: string | URL, options: RegistryOptions = {}): Promise<OasfRecord[]> {
  checkOptions("readHubRecords", options, REGISTRY_OPTIONS);
  const { readDocument } = await import("../../client/registry/node-unchecked.ts");
  const get = (page: URL): ReturnType<typeof readDocument> => readDocument(page, "/oasf", options);
  const records: OasfRecord[] = [];
  for await (const record of paged(namedUrl(hub), PAGING, get)) records.push(Object(record));
  return records;
}
