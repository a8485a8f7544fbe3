import type { A2AError } from "../protocol/errors.ts";
import type { WireLimits } from "../protocol/limits.ts";
import type { StreamingName, UnaryName, Version } from "../protocol/operations.ts";
import type { StreamResponse } from "../protocol/schema.ts";

/** A client's certificate, in the words of Node's `X509Certificate`. */
export interface ClientCertificate {
  /** One attribute to a line, such as `O=Acme\nCN=alice`. It is empty where only `subjectAltName` names the holder. */
  readonly subject: string;
  readonly issuer: string;
  /** Such as `DNS:a.example, URI:spiffe://example/a`. A value that holds a comma is a JSON string. */
  readonly subjectAltName?: string;
  readonly fingerprint256: string;
}

/** One call as it arrived, on any binding. */
export interface InboundCall {
  /** An HTTP header or a gRPC metadata entry, by its lower-case name. Repeats are joined with commas. */
  header(name: string): string | undefined;
  /** The URL's query, where the binding has one and it is not empty. */
  readonly query?: URLSearchParams;
  /** Aborts when the caller goes away. It is costly to make, so provide it lazily and read it only when needed. */
  readonly signal: AbortSignal;
  /** The client's certificate, only if it verified against `tls.ca`. Lazy. */
  readonly certificate?: ClientCertificate;
  /** The peer's IP address: behind a proxy, the proxy's. Lazy. */
  readonly address?: string;
  /** The caller that the application around a handler has authenticated. It never comes from the request. */
  readonly vouchedFor?: object;
}

/** A call as a binding answers it, in whatever version its caller speaks. */
export interface CallHandler {
  readonly extensions: readonly string[];
  /** Where `extensions` are reported, if not in `A2A-Extensions`. */
  readonly extensionsHeader?: string;
  unary(name: UnaryName, request: unknown): Promise<unknown>;
  stream(name: StreamingName, request: unknown): AsyncIterable<unknown>;
}

/** A call that has been authenticated. Its requests are raw ProtoJSON: checking them is not the binding's job. */
export interface AdmittedCall extends CallHandler {
  /** The same for all calls of one caller, and for all those whose caller is not known. */
  readonly callerKey: string;
  /** The extensions in force, which the binding reports back in `A2A-Extensions`. Known once the call has begun. */
  readonly extensions: readonly string[];
  /**
   * Says that the request came in an earlier version, and will be given translated. Left out where none can be served.
   * @throws VERSION_NOT_SUPPORTED
   */
  useVersion?(version: Version): void;
  unary(name: UnaryName, request: unknown): Promise<object>;
  /** A refusal is thrown by the first `next()`. The stream ends when `InboundCall.signal` aborts. */
  stream(name: StreamingName, request: unknown): AsyncIterable<StreamResponse>;
}

/** What the server half of a binding exposes: a service behind its guards. */
export interface Endpoint {
  readonly limits: WireLimits;
  /** Authenticates. Call it before reading a body, so that a stranger cannot make the server buffer one. */
  admit(inbound: InboundCall): AdmittedCall | Promise<AdmittedCall>;
  /** What the caller may be told of anything thrown. An unexpected error is logged and masked. */
  expose(error: unknown): A2AError;
}

/** The version that a call names, or `""`, which stands for 0.3 (spec §3.6.2). */
export function statedVersion(inbound: InboundCall): string {
  return inbound.header("a2a-version") || inbound.query?.get("A2A-Version") || "";
}

export function namesCurrentVersion(inbound: InboundCall): boolean {
  return /^\s*1\./.test(statedVersion(inbound));
}
