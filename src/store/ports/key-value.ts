/** Values under a key: receipts, which a commit files and which expire, and settings. */
export interface KeyValueStore {
  /** The receipt under this key, unless it has expired. */
  receipt(key: string): Promise<string | undefined>;
  /** A value that all replicas share. */
  setting(key: string): Promise<string | undefined>;
  /** Sets it if it still is `expected`, and says whether it was. `undefined` is no value, and only one of the two may be that. */
  swapSetting(key: string, expected: string | undefined, value: string | undefined): Promise<boolean>;
}
