/** A request as a command for a POSIX shell. */
import type { WireRequest, WireSummary } from "./api.ts";

/** A terminal acts on a control character in what is pasted. In JSON, its escape means the same. */
function quoted(text: string): string {
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return `'${text.replace(/(?!\n)\p{Cc}/gu, escaped).replaceAll("'", "'\\''")}'`;
}

export function shellCommandFor({ binding }: WireSummary, { method, url, headers, body }: WireRequest): string {
  if (binding === "NATS") return "# No shell command makes this request: it goes through a NATS broker.";
  const fields = Object.entries(headers).map(([name, value]) => `-H ${quoted(`${name}: ${value}`)}`);
  if (binding !== "GRPC") {
    const data = body === undefined ? [] : [`--data-raw ${quoted(body)}`];
    return [`curl --no-buffer --globoff -X ${method} ${quoted(url)}`, ...fields, ...data].join(" \\\n  ");
  }
  const { protocol, hostname, port, pathname } = new URL(url);
  const isPlain = protocol === "http:";
  const target = `${quoted(`${hostname}:${port || (isPlain ? 80 : 443)}`)} ${quoted(pathname.slice(1))}`;
  const start = `grpcurl${isPlain ? " -plaintext" : ""} -proto a2a.proto`;
  return [start, ...fields, `-d ${quoted(body ?? "{}")}`, target].join(" \\\n  ");
}
