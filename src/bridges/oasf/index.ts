/** `holdfast-a2a/oasf`: Agent Cards as records of AGNTCY's Open Agentic Schema Framework, and back. */

export { cardFromRecord, type RecordedCard } from "./from-record.ts";
export { readHubRecords } from "./hub-records.ts";
export type { OasfClass, OasfModule, OasfRecord } from "./record.ts";
export { gapsIn, type RecordOptions, recordFromCard } from "./to-record.ts";
