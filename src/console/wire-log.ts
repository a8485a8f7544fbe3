import { EventEmitter, once } from "node:events";
import { setTimeout } from "node:timers/promises";
import { A2AError } from "../index.ts";
import { mayRead } from "./agents.ts";
import type { WireSummary } from "./api.ts";
import type { Recording } from "./recording.ts";

/** Polling has a bound of its own, so that it never pushes out what a person sent. */
const MOST = { asked: 500, background: 50 };
const MOST_CHARACTERS = 32 * 1024 * 1024;
const PACE = 100;

/** The latest requests. */
export class WireLog {
  readonly #changes = new EventEmitter().setMaxListeners(0);
  #recordings: Recording[] = [];
  #lastId = 0;
  #revision = 0;

  nextId(): number {
    return ++this.#lastId;
  }

  add(recording: Recording): void {
    this.#recordings.push(recording);
    const room = { ...MOST, characters: MOST_CHARACTERS };
    const fits = ({ summary, size }: Recording): boolean => {
      if (room[summary.background ? "background" : "asked"]-- <= 0) return false;
      room.characters -= size;
      return room.characters >= 0;
    };
    this.#recordings = this.#recordings.toReversed().filter(fits).reverse();
    this.changed();
  }

  changed(): void {
    this.#revision++;
    this.#changes.emit("change");
  }

  get(id: number, visitor: string): Recording {
    const found = this.#recordings.find(({ summary, owner }) => summary.id === id && mayRead(visitor, owner));
    if (found) return found;
    throw new A2AError("INVALID_PARAMS", "That request is no longer in the log");
  }

  clear(agent: string, visitor: string): void {
    this.#recordings = this.#recordings.filter((each) => !isShown(each, agent, visitor));
    this.changed();
  }

  async *watch(agent: string, visitor: string, signal: AbortSignal): AsyncGenerator<WireSummary[]> {
    for (;;) {
      const shown = this.#revision;
      yield this.#recordings.filter((each) => isShown(each, agent, visitor)).map(({ summary }) => summary);
      await setTimeout(PACE, undefined, { signal });
      if (shown === this.#revision) await once(this.#changes, "change", { signal });
    }
  }
}

function isShown({ summary, owner }: Recording, agent: string, visitor: string): boolean {
  return summary.agent === agent && mayRead(visitor, owner);
}
