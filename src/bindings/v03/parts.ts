/** A Part, as 0.3's JSON schema and as its proto spell it. */
import { isObject } from "../../protocol/decode.ts";
import { A2AError } from "../../protocol/errors.ts";
import { between, type Fields, fieldsOf, type Mapping, object, same } from "./mapping.ts";

/** 0.3's data is always an object. The official SDKs put any other value under `value`, and set this in the metadata. */
const WRAPPED = "data_part_compat";

function wrap({ data, metadata }: Fields): Fields {
  if (isObject(data)) return { data, metadata };
  return { data: { value: data }, metadata: { ...fieldsOf(metadata), [WRAPPED]: true } };
}

function unwrap(data: unknown, metadata: unknown): Fields {
  if (!isObject(metadata) || metadata[WRAPPED] !== true || !isObject(data) || !("value" in data))
    return { data, metadata };
  const { [WRAPPED]: _, ...rest } = metadata;
  return { data: data.value, metadata: Object.keys(rest).length > 0 ? rest : undefined };
}

function file(bytes: string, uri: string): Mapping {
  return object({ raw: [bytes, same], url: [uri, same], mediaType: ["mimeType", same], filename: ["name", same] });
}

const jsonFile = file("bytes", "uri");

export const jsonPart = between(
  (old) => {
    const { metadata } = old;
    // `kind` has a default in some SDKs, which then leave it out.
    const kind = old.kind ?? ["text", "file", "data"].find((key) => old[key] != null);
    if (kind === "text") return { text: old.text, metadata };
    if (kind === "file") return { ...fieldsOf(jsonFile.up(old.file)), metadata };
    return kind === "data" ? unwrap(old.data, metadata) : {};
  },
  (part) => {
    const { text, metadata } = part;
    if (text != null) return { kind: "text", text, metadata };
    if ((part.raw ?? part.url) != null) return { kind: "file", file: jsonFile.down(part), metadata };
    return part.data === undefined ? {} : { kind: "data", ...wrap(part) };
  },
);

const protoFile = file("fileWithBytes", "fileWithUri");

const BASE64 = /^[A-Za-z\d+/]+={0,2}$/;

/** Whether a file is itself one unbroken line of base64. So is a word such as `test`, for three other bytes. */
function isBase64Text(raw: unknown): boolean {
  if (typeof raw !== "string" || !BASE64.test(atob(raw.slice(0, 64)))) return false;
  const text = atob(raw);
  return text.length % 4 === 0 && BASE64.test(text);
}

/** Some SDKs put a file's base64 text where the proto has its bytes, and nothing on the wire says which was done. */
function refuseAmbiguousFile(file: Fields): Fields {
  if (!isBase64Text(file.raw)) return file;
  throw new A2AError(
    "INVALID_PARAMS",
    "A file's bytes are themselves base64 text. Over REST and gRPC in A2A 0.3 that may be the file or, from the Python " +
      "SDK, its encoding. Use JSON-RPC or A2A 1.0, or pass the file by URL.",
  );
}

export const protoPart = between(
  ({ text, file, data, metadata }) => {
    if (isObject(data)) return unwrap(data.data ?? {}, metadata);
    return { text, ...refuseAmbiguousFile(fieldsOf(protoFile.up(file))), metadata };
  },
  (part) => {
    const { text, metadata } = part;
    if (text != null) return { text, metadata };
    if ((part.raw ?? part.url) != null) return { file: protoFile.down(part), metadata };
    if (part.data === undefined) return {};
    const wrapped = wrap(part);
    return { data: { data: wrapped.data }, metadata: wrapped.metadata };
  },
);
