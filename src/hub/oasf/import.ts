import { isDeepStrictEqual } from "node:util";
import { cardFromRecord } from "../../bridges/oasf/index.ts";
import type { AgentLocation, UpstreamReader } from "../../gateway/index.ts";
import { inlineCardAddress, namesTenant } from "../registry/addresses.ts";
import { inDirectory, inFiles, type ListedRecord, MAX_RECORDS } from "./sources.ts";

const READS_AT_ONCE = 8;
/** For one round. The next goes on from the records that this one read. */
const ROUND_TIME = 300_000;
const CARDS_BYTES = 256 * 2 ** 20;
/** For so many rounds in a row, a record that cannot be read may be that of any agent that is missing. */
const GRACE_ROUNDS = 10;

interface ImportedAgent extends Pick<AgentLocation, "url" | "held"> {
  readonly name: string;
  readonly createdAt: number;
  readonly bytes: number;
}

interface ImportResult {
  readonly agents: Pick<AgentLocation, "url" | "held">[];
  /** Whether an agent that is not among those stays as it is. Otherwise it has been withdrawn. */
  keeps(url: string): boolean;
}

/** Gives what `attempt` does or, having logged its failure, `undefined`. */
type LogFailures = <T>(address: string, attempt: () => Promise<T>) => Promise<T | undefined>;

/** The agents of one file, folder or Directory, round after round. */
export class OasfImport {
  readonly #source: string;
  readonly #isFiles: boolean;
  readonly #upstreams: UpstreamReader;
  readonly #logFailures: LogFailures;
  /** By address. `undefined` is a record that has no agent for us. */
  readonly #known = new Map<string, ImportedAgent | undefined>();
  #incompleteRounds = 0;

  constructor(source: string, upstreams: UpstreamReader, logFailures: LogFailures) {
    this.#source = source;
    this.#isFiles = source.startsWith("file:");
    this.#upstreams = upstreams;
    this.#logFailures = logFailures;
  }

  async read(closing: AbortSignal): Promise<ImportResult> {
    const source = this.#source;
    const signal = AbortSignal.any([closing, AbortSignal.timeout(ROUND_TIME)]);
    const listed = this.#isFiles ? inFiles(source) : inDirectory(source, this.#upstreams, signal);
    const found = new Map<string, ImportedAgent | undefined>();
    let bytes = 0;
    let isComplete = true;
    const work = async (): Promise<void> => {
      for await (const each of listed) {
        signal.throwIfAborted();
        found.set(each.address, undefined);
        const outcome = await this.#logFailures(each.address, () => this.#agentOf(each));
        if (!outcome) isComplete = false;
        found.set(each.address, outcome?.agent);
        bytes += outcome?.agent?.bytes ?? 0;
        if (found.size > MAX_RECORDS || bytes > CARDS_BYTES)
          throw new RangeError(`There are more than ${MAX_RECORDS} records, or ${CARDS_BYTES} bytes of cards`);
      }
    };
    const ends = await Promise.allSettled(Array.from({ length: READS_AT_ONCE }, work));
    const hasListedAll = ends.every(({ status }) => status === "fulfilled");
    if (found.size > 0 && (hasListedAll || this.#known.size > MAX_RECORDS)) {
      for (const address of this.#known.keys()) if (!found.has(address)) this.#known.delete(address);
    }
    for (const end of ends) if (end.status === "rejected") throw end.reason;
    this.#incompleteRounds = isComplete ? 0 : this.#incompleteRounds + 1;
    const keepsMissing = !isComplete && this.#incompleteRounds <= GRACE_ROUNDS;
    const chosen = await this.#choose(found);
    // The card at a tenant's URL may be another agent's, so it settles nothing.
    const disputed = new Set(chosen.flatMap(({ url, held }) => (!held && namesTenant(url) ? url : [])));
    return {
      agents: chosen.filter(({ url }) => !disputed.has(url)),
      keeps: (url) => keepsMissing || disputed.has(url),
    };
  }

  /** Throws only if the record could not be read. */
  async #agentOf({ address, isImmutable, read }: ListedRecord): Promise<{ agent: ImportedAgent | undefined }> {
    if (this.#known.has(address)) return { agent: this.#known.get(address) };
    const record = Object(await read());
    const agent = await this.#logFailures(`The record ${address}`, async () => {
      // Two hubs that imported each other's imports would never stop. Files are the operator's own choice.
      if (!this.#isFiles && record.annotations?.["holdfast.imported"] === "true")
        throw new Error("The hub that exported it had imported it. To list it all the same, import it from a file.");
      const { card, json, url } = await cardFromRecord(record);
      const createdAt = Date.parse(record.created_at) || 0;
      return {
        url: inlineCardAddress({ card, url }),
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
  async #choose(found: ReadonlyMap<string, ImportedAgent | undefined>): Promise<ImportResult["agents"]> {
    const all = [...found].flatMap(([address, agent]) => (agent ? { address, ...agent } : []));
    const byUrl = new Map<string, ImportedAgent>();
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
    await this.#logFailures(`The agent of ${address}`, () => Promise.reject(new Error(reason)));
  }
}
