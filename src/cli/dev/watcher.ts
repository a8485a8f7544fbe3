import { statSync, watch } from "node:fs";
import { dirname, join } from "node:path";

/** An editor's save is several events. */
const DEBOUNCE = 60;

/** Watches files by their folders, because many editors save by replacing the file. */
export class Watcher {
  readonly #files = new Set<string>();
  readonly #folders = new Set<string>();
  readonly #changed: () => void;
  readonly #alsoMatters: (name: string) => boolean;
  #timer: NodeJS.Timeout | undefined;

  /** @param alsoMatters Is asked about the other names in those folders. */
  constructor(changed: () => void, alsoMatters: (name: string) => boolean) {
    this.#changed = changed;
    this.#alsoMatters = alsoMatters;
  }

  /** @param readAfter When its reader started. A change since then has been missed, and counts now. */
  add(path: string, readAfter: number): void {
    const found = this.#files.has(path) ? undefined : statSync(path, { throwIfNoEntry: false });
    if (!found) return;
    this.#files.add(path);
    const folder = dirname(path);
    if (!this.#folders.has(folder)) {
      this.#folders.add(folder);
      watch(folder, (_, name) => {
        if (name && (this.#files.has(join(folder, name)) || this.#alsoMatters(name))) this.#settle();
      }).on("error", () => this.#folders.delete(folder));
    }
    if (found.mtimeMs > readAfter) this.#settle();
  }

  #settle(): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(this.#changed, DEBOUNCE);
  }
}
