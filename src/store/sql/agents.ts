import { limitTo, type Queries, readNumber } from "./driver.ts";
import { TEXTS_OF_AN_AGENT } from "./schema.ts";

export interface AgentRow {
  readonly slug: string;
  readonly owner: string;
  /** Every write to the registry has the next number. */
  readonly revision: number;
  readonly record: string;
}

export interface AgentWrite extends Omit<AgentRow, "revision"> {
  /** What a search looks through: lower-case ASCII words, with spaces between them. */
  readonly texts: readonly string[];
  /** When its card is to be fetched again. `null` is never. */
  readonly dueIn: number | null;
}

/** A hub's registry. */
export interface AgentTable {
  revision(): Promise<number>;
  /** The rows written after that revision. Deletions show only in `count` and `slugs`. */
  since(revision: number): Promise<AgentRow[]>;
  count(): Promise<number>;
  slugs(): Promise<string[]>;
  /** Writes if the slug's row has this revision or, without one, if there is none. Says whether it did. */
  put(agent: AgentWrite, expected: number | undefined): Promise<boolean>;
  remove(slug: string, expected: number): Promise<boolean>;
  /** Gives some slugs that are due, each to one caller, and makes them due again later. */
  claim(limit: number, dueIn: number): Promise<string[]>;
  /** For each word, the ids of the texts that have a form of it. */
  textsWith(words: readonly string[]): Promise<number[][]>;
}

export function placeOfText(id: number): { revision: number; text: number } {
  return { revision: Math.floor(id / TEXTS_OF_AN_AGENT), text: id % TEXTS_OF_AN_AGENT };
}

export function agentTable(db: Queries): AgentTable {
  const insert = `
    INSERT INTO holdfast_agents (slug, owner, record, texts, due_at) VALUES ($1, $2, $3, $4, ${db.now} + $5)
    ON CONFLICT DO NOTHING RETURNING 1`;
  const update = `
    UPDATE holdfast_agents SET owner = $2, record = $3, texts = $4, due_at = ${db.now} + $5
    WHERE slug = $1 AND revision = $6 RETURNING 1`;
  const remove = "DELETE FROM holdfast_agents WHERE slug = $1 AND revision = $2 RETURNING 1";
  const since = "SELECT slug, owner, revision, record FROM holdfast_agents WHERE revision > $1";
  const claim = `
    UPDATE holdfast_agents SET due_at = ${db.now} + $2
    WHERE due_at <= ${db.now} AND slug IN (
      SELECT slug FROM holdfast_agents WHERE due_at <= ${db.now} ORDER BY due_at ${limitTo("$1")}
    ) RETURNING slug`;

  return {
    revision: () => readNumber(db, "SELECT revision FROM holdfast_registry", []),
    count: () => readNumber(db, "SELECT count(*) FROM holdfast_agents", []),
    slugs: async () => (await db.read<[string]>("SELECT slug FROM holdfast_agents", [])).flat(),
    async since(after) {
      const rows = await db.read<[string, string, number | string, string]>(since, [after]);
      return rows.map(([slug, owner, revision, record]) => ({ slug, owner, revision: Number(revision), record }));
    },
    async put({ slug, owner, record, texts, dueIn }, expected) {
      const values = [slug, owner, record, JSON.stringify(texts), dueIn];
      const rows = await (expected === undefined ? db.write(insert, values) : db.write(update, [...values, expected]));
      return rows.length === 1;
    },
    remove: async (slug, expected) => (await db.write(remove, [slug, expected])).length === 1,
    claim: async (limit, dueIn) => (await db.write<[string]>(claim, [limit, dueIn])).flat(),
    textsWith: async (words) => (await db.read<[string]>(db.textsWithWords, [words])).map(([ids]) => JSON.parse(ids)),
  };
}
