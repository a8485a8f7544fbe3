import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import { ConnectionError } from "../../bindings/transport.ts";
import { isObject } from "../../protocol/decode.ts";
import { A2AError } from "../../protocol/errors.ts";
import { namesFile } from "./addresses.ts";
import { type AgentSource, CARD_BYTES } from "./find-card.ts";
import { parseJsonFile } from "./json-file.ts";

/** The JSON in the file that `source` names. Any other source is given back. */
export async function withFileRead(source: AgentSource): Promise<AgentSource> {
  if (!(typeof source === "string" || source instanceof URL) || !namesFile(String(source))) return source;
  const path = String(source).trim();
  const bytes = await buffer(createReadStream(/^file:/i.test(path) ? new URL(path) : path, { end: CARD_BYTES })).catch(
    (error: NodeJS.ErrnoException) => {
      const problem = error.code === "ENOENT" ? `There is no file ${path}` : `${path} cannot be read: ${error.code}`;
      throw new ConnectionError(problem, { lasting: true });
    },
  );
  if (bytes.length > CARD_BYTES) throw new A2AError("TOO_LARGE", `${path} is larger than ${CARD_BYTES} bytes`);
  let fault = "it holds no JSON object";
  try {
    const json = parseJsonFile(bytes);
    if (isObject(json)) return json;
  } catch (error) {
    if (error instanceof SyntaxError) fault = error.message;
  }
  throw new A2AError("INVALID_AGENT_RESPONSE", `${path} is not an Agent Card: ${fault}`);
}
