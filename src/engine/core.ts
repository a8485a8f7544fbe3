import type { Serial } from "../system/serial.ts";
import type { TaskContext } from "../tasks/context.ts";
import type { Feeds } from "../tasks/feeds.ts";
import type { Peers } from "./peers.ts";
import type { RemoteWatcher } from "./remote-watcher.ts";
import type { Settings } from "./settings.ts";
import type { Vault } from "./vault.ts";

/** What the parts of one engine share. */
export interface Core extends Omit<TaskContext, "limits">, Pick<Settings, "agent" | "limits" | "suspects" | "url"> {
  /** The agent's deadline, in milliseconds. It may be infinite. */
  readonly deadline: number;
  /** Tells this engine from any other, past or present. */
  readonly replica: string;
  readonly feeds: Feeds;
  readonly vault: Vault;
  readonly peers: Peers;
  readonly remoteWatcher: RemoteWatcher;
  readonly serial: Serial;
}
