import { isDeepStrictEqual } from "node:util";
import { cardFromRecord } from "../../bridges/oasf/from-record.ts";
import { MOST_RECORDS } from "../../bridges/oasf/pages.ts";
import { heldAddress, namesTenant } from "../held-address.ts";
import type { Upstreams, Whereabouts } from "../upstreams.ts";
import { inDirectory, inFiles, type Listed } from "./sources.ts";

const READS_AT_ONCE = 8;
/** For one round. The next goes on from the records that this one read. */
const ROUND_TIME = 300_000;
const CARDS_BYTES = 256 * 2 ** 20;
/** For so many rounds in a row, a record that cannot be read may be that of any agent that is missing. */
const DOUBTFUL_ROUNDS = 10;

interface Found extends Pick<Whereabouts, "url" | "held"> {
  readonly name: string;
  readonly createdAt: number;
  readonly bytes: number;
}

interface Round {
  readonly agents: Pick<Whereabouts, "url" | "held">[];
  /** Whether an agent that is not among those stays as it is. Otherwise it has been withdrawn. */
  keeps(url: string): boolean;
}

/** Gives what `attempt` does or, having logged its failure, `undefined`. */
type Tried = <T>(address: string, attempt: () => Promise<T>) => Promise<T | undefined>;

/** The agents of one file, folder or Directory, round after round. */
export class OasfImport {
  readonly #source: string;
  readonly #isFiles: boolean;
  readonly #upstreams: Upstreams;
  readonly #tried: Tried;
  /** By address. `undefined` is a record that has no agent for us. */
  readonly #known = new Map<string, Found | undefined>();
  #doubtfulRounds = 0;

  constructor(source: string, upstreams: Upstreams, tried: Tried) {
    this.#source = source;
    this.#isFiles = source.startsWith("file:");
    this.#upstreams = upstreams;
    this.#tried = tried;
  }

  async read(closing: AbortSignal): Promise<Round> {
    const source = this.#source;
    const signal = AbortSignal.any([closing, AbortSignal.timeout(ROUND_TIME)]);
    const listed = this.#isFiles ? inFiles(source) : inDirectory(source, this.#upstreams, signal);
    const found = new Map<string, Found | undefined>();
    let [bytes, isWhole] = [0, true];
    const work = async (): Promise<void> => {
      for await (const each of listed) {
        signal.throwIfAborted();
        found.set(each.address, undefined);
        const outcome = await this.#tried(each.address, () => this.#agentOf(each));
        if (!outcome) isWhole = false;
        found.set(each.address, outcome?.agent);
        bytes += outcome?.agent?.bytes ?? 0;
        if (found.size > MOST_RECORDS || bytes > CARDS_BYTES)
          throw new RangeError(`There are more than ${MOST_RECORDS} records, or ${CARDS_BYTES} bytes of cards`);
      }
    };
    const ends = await Promise.allSettled(Array.from({ length: READS_AT_ONCE }, work));
    if (found.size > 0 && (this.#known.size > MOST_RECORDS || ends.every(({ status }) => status === "fulfilled")))
      for (const address of this.#known.keys()) if (!found.has(address)) this.#known.delete(address);
    for (const end of ends) if (end.status === "rejected") throw end.reason;
    this.#doubtfulRounds = isWhole ? 0 : this.#doubtfulRounds + 1;
    const isDoubtful = !isWhole && this.#doubtfulRounds <= DOUBTFUL_ROUNDS;
    const chosen = await this.#choose(found);
    // The card at a tenant's URL may be another agent's, so it settles nothing.
    const disputed = new Set(chosen.flatMap(({ url, held }) => (!held && namesTenant(url) ? url : [])));
    return { agents: chosen.filter(({ url }) => !disputed.has(url)), keeps: (url) => isDoubtful || disputed.has(url) };
  }

  /** Throws only if the record could not be read. */
  async #agentOf({ address, isImmutable, read }: Listed): Promise<{ agent: Found | undefined }> {
    if (this.#known.has(address)) return { agent: this.#known.get(address) };
    const record = Object(await read());
    const agent = await this.#tried(`The record ${address}`, async () => {
      // Two hubs that imported each other's imports would never stop. Files are the operator's own choice.
      if (!this.#isFiles && record.annotations?.["holdfast.imported"] === "true")
        throw new Error("The hub that exported it had imported it. To list it all the same, import it from a file.");
      const { card, json, url } = await cardFromRecord(record);
      const createdAt = Date.parse(record.created_at) || 0;
      return {
        url: heldAddress({ card, url }),
        held: json,
        name: card.name,
        createdAt,
        bytes: JSON.stringify(json).length,
      };
    });
    if (isImmutable) this.#known.set(address, agent);
    return { agent };
  }

  /**
   * Of the operator's files, the newest record of an address and tenant counts. In a Directory anyone may write one, with any date, so
   * where its records differ the agent itself is asked for its card.
   */
  async #choose(found: ReadonlyMap<string, Found | undefined>): Promise<Round["agents"]> {
    const all = [...found].flatMap(([address, agent]) => (agent ? { address, ...agent } : []));
    const byUrl = new Map<string, Found>();
    for (const agent of all.sort((one, other) => other.createdAt - one.createdAt)) {
      const newer = byUrl.get(agent.url);
      if (!newer) byUrl.set(agent.url, agent);
      else if (this.#isFiles) {
        await this.#skip(agent, `${JSON.stringify(newer.name)} has the same address, and its record is no older`);
      } else if (!isDeepStrictEqual(newer.held, agent.held)) {
        byUrl.set(agent.url, { ...newer, held: undefined });
        await this.#skip(agent, `The records of ${agent.url} differ, so none of them is believed`);
      }
    }
    return [...byUrl.values()].map(({ url, held }) => ({ url, held }));
  }

  async #skip({ address }: { address: string }, reason: string): Promise<void> {
    await this.#tried(`The agent of ${address}`, () => Promise.reject(new Error(reason)));
  }
}
