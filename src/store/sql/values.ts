import type { KeyValueStore } from "../ports/index.ts";
import { keyOf } from "./columns.ts";
import type { Driver, Parameter } from "./driver.ts";

/** Values under a key: receipts, which a commit files, and settings. */
export function valueQueries(db: Driver): KeyValueStore {
  const receipt = `SELECT value FROM holdfast_receipts WHERE key = $1 AND expires_at > ${db.now}`;
  const setting = "SELECT value FROM holdfast_settings WHERE key = $1";
  const insert = "INSERT INTO holdfast_settings (key, value) VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING 1";
  const update = "UPDATE holdfast_settings SET value = $2 WHERE key = $1 AND value = $3 RETURNING 1";
  const remove = "DELETE FROM holdfast_settings WHERE key = $1 AND value = $2 RETURNING 1";
  const writesOne = async (sql: string, parameters: readonly Parameter[]): Promise<boolean> =>
    (await db.write(sql, parameters)).length === 1;

  return {
    receipt: async (key) => (await db.read<[string]>(receipt, [keyOf(key)]))[0]?.[0],
    setting: async (key) => (await db.read<[string]>(setting, [keyOf(key)]))[0]?.[0],
    swapSetting(key, expected, value) {
      if (value === undefined) return writesOne(remove, [keyOf(key), expected ?? null]);
      if (expected === undefined) return writesOne(insert, [keyOf(key), value]);
      return writesOne(update, [keyOf(key), value, expected]);
    },
  };
}
