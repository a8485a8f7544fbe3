import { createHash } from "node:crypto";
import { parseCard } from "../../client/index.ts";
import { checkNesting, toJson } from "../../protocol/index.ts";
import { checkOptions, type KnownOptions } from "../../toolkit/index.ts";
import { A2A_MODULE, type OasfClass, type OasfRecord } from "./record.ts";

const SCHEMA_VERSION = "1.1.0";
const A2A_MODULE_ID = 203;
const SKILL_TAG = /^oasf:/i;
const EXAMPLES = { skill: "language_processing/language_translation/translation", domain: "technology/networking" };

/** What a record says beyond its card. */
export interface RecordOptions {
  /** Names or ids from OASF's taxonomy. They add to those of the card, whose skills may have tags like `oasf:NAME`. */
  skills?: readonly (string | number)[];
  domains?: readonly (string | number)[];
  /** The card's provider by default. */
  authors?: readonly string[];
  annotations?: Readonly<Record<string, string>>;
  /** Now by default. */
  createdAt?: Date;
  /** Gives the record even if it lacks what a Directory requires. `gapsIn` says what that is. */
  draft?: boolean;
}

const OPTIONS: KnownOptions<RecordOptions> = {
  skills: "list",
  domains: "list",
  authors: "list",
  annotations: true,
  createdAt: true,
  draft: "boolean",
};

/**
 * The OASF 1.1 record of an agent. It holds the card's JSON unchanged, so signatures stay valid.
 * @throws TypeError if the record would have no skill, author or version. None is made up.
 */
export async function recordFromCard(given: unknown, options: RecordOptions = {}): Promise<OasfRecord> {
  checkOptions("recordFromCard", options, OPTIONS);
  const json = Object(toJson(given));
  // A record carries its card whole, with the fields that a reader of cards passes over.
  checkNesting(json);
  const { card } = await parseCard(json);
  const { skills = [], domains = [], annotations, createdAt = new Date(), draft } = options;
  const tagged = card.skills
    .flatMap(({ tags }) => tags)
    .flatMap((tag) => (SKILL_TAG.test(tag) ? tag.replace(SKILL_TAG, "") : []))
    .filter((name) => !draft || classOf(name));
  const bytes = Buffer.from(JSON.stringify(json));
  const record: OasfRecord = {
    schema_version: SCHEMA_VERSION,
    name: card.name,
    version: card.version,
    description: card.description,
    authors: (options.authors ?? [card.provider?.organization ?? ""]).filter((author) => author.trim()),
    created_at: createdAt.toISOString(),
    ...(annotations && { annotations: { ...annotations } }),
    skills: classesOf("skill", [...skills, ...tagged]),
    ...(domains.length > 0 && { domains: classesOf("domain", domains) }),
    modules: [
      {
        name: A2A_MODULE,
        id: A2A_MODULE_ID,
        data: { card_data: json, card_schema_version: json.url && !json.supportedInterfaces ? "v0.3.0" : "v1.0.0" },
        artifact: {
          media_type: "application/json",
          size: bytes.length,
          digest: `sha256:${createHash("sha256").update(bytes).digest("hex")}`,
          data: bytes.toString("base64"),
        },
      },
    ],
  };
  const gaps = draft ? [] : gapsIn(record);
  if (gaps.length > 0) throw new TypeError(`To be published, the record needs ${gaps.join(" and ")}`);
  return record;
}

/** What OASF requires and the record lacks, in words. */
export function gapsIn({ skills, authors, version }: OasfRecord): string[] {
  return [
    ...(skills?.length ? [] : ["a skill from OASF's taxonomy"]),
    ...(authors?.length ? [] : ["an author"]),
    ...(version ? [] : ["a version in the card"]),
  ];
}

/** Only the form is checked. The taxonomy changes with each release, and a Directory checks against its own. */
function classOf(given: string | number): OasfClass | undefined {
  const text = String(given).trim().toLowerCase();
  if (/^[1-9]\d{2,8}$/.test(text)) return { id: Number(text) };
  return /^\w+(\/\w+)+$/.test(text) ? { name: text } : undefined;
}

function classesOf(kind: keyof typeof EXAMPLES, all: readonly (string | number)[]): OasfClass[] {
  const classes = all.map((given) => {
    const found = classOf(given);
    if (found) return found;
    throw new TypeError(
      `${JSON.stringify(given)} is not an OASF ${kind}. Give its id, or its whole name, such as ${EXAMPLES[kind]}.`,
    );
  });
  return [...new Map(classes.map((each) => [JSON.stringify(each), each])).values()];
}
