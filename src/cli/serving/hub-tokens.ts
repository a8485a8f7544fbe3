/** The tokens that let agents register with a hub that has no `publishers` of its own. */
import { createHash, randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import type { HubOptions } from "../../hub/index.ts";
import { bearer } from "../../index.ts";
import { CliError } from "../errors.ts";

export const HUB_TOKEN = "HOLDFAST_HUB_TOKEN";
const SHORTEST = 16;

const digestOf = (token: string): string => createHash("sha256").update(token).digest("hex");

/** Each token, between commas or spaces, is a publisher of its own. Digests are compared, so timing tells nothing. */
export function publishersOf(text = ""): HubOptions["publishers"] {
  const tokens = text.split(/[\s,]+/).filter(Boolean);
  if (tokens.length === 0) return undefined;
  if (tokens.some((token) => token.length < SHORTEST))
    throw new CliError("USAGE", `A hub's token needs at least ${SHORTEST} characters`, {
      hint: "Make one with: openssl rand -hex 24",
    });
  const publishers = new Map(tokens.map(digestOf).map((digest) => [digest, { id: `token-${digest.slice(0, 16)}` }]));
  return bearer((token) => publishers.get(digestOf(token)));
}

/** Makes the file if it is missing. */
export function savedToken(path: string): string {
  try {
    writeFileSync(path, `${randomBytes(24).toString("hex")}\n`, { flag: "wx", mode: 0o600 });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  }
  return readFileSync(path, "utf8");
}
