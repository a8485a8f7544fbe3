import type { Store } from "../ports/index.ts";
import type { ContractCase } from "./case.ts";
import { commitCases } from "./commit.ts";
import { contextCases } from "./contexts.ts";
import { keyValueCases } from "./key-value.ts";
import { listCases } from "./lists.ts";
import { queueCases } from "./queue.ts";
import { readCases } from "./read.ts";
import { removalCases } from "./removal.ts";
import { selectCases } from "./select.ts";
import { webhookCases } from "./webhooks.ts";

/** What every store must do. Run each case on a new, empty store, with any test runner. */
export const storeContract: readonly ContractCase<Store>[] = [
  ...commitCases,
  ...readCases,
  ...selectCases,
  ...listCases,
  ...queueCases,
  ...webhookCases,
  ...keyValueCases,
  ...contextCases,
  ...removalCases,
];
