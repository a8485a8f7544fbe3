import { rmSync } from "node:fs";
import { generateKey, publicKey } from "../../security/signatures/index.ts";
import { writeNewJson } from "../key-files.ts";
import { shellWord } from "../output/terminal.ts";
import { TextForm } from "../output/text-form.ts";

export async function generateKeyFiles(path: string, { alg }: { alg: "ES256" | "EdDSA" | "RS256" }): Promise<void> {
  const key = await generateKey(alg);
  const publicPath = `${path.replace(/\.json$/i, "")}.public.json`;
  writeNewJson(path, key, 0o600);
  try {
    writeNewJson(publicPath, { keys: [publicKey(key)] });
  } catch (error) {
    rmSync(path);
    throw error;
  }
  const form = new TextForm();
  form.field("Key id", key.kid);
  form.field("Private key", `${path} (keep it secret, and out of git)`);
  form.field("Public key", publicPath);
  form.field("Try", `holdfast serve agent.ts --card-key ${shellWord(path)}`);
}
