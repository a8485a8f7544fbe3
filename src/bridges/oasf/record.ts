/** The parts of an OASF record that concern an A2A agent. */

export const A2A_MODULE = "integration/a2a";

/** A skill or a domain of OASF's taxonomy. */
export type OasfClass = { name: string } | { id: number };

/** The part of an OASF record that holds an Agent Card. */
export interface OasfModule {
  name: string;
  id: number;
  data: { card_data: object; card_schema_version: string };
  /** The card's JSON in base64, with the size and the digest of its bytes. */
  artifact: { media_type: string; size: number; digest: string; data: string };
}

/** An agent, as AGNTCY's Directory lists it. */
export interface OasfRecord {
  schema_version: string;
  name: string;
  version: string;
  description: string;
  authors: string[];
  created_at: string;
  annotations?: Record<string, string>;
  skills: OasfClass[];
  domains?: OasfClass[];
  modules: OasfModule[];
}
