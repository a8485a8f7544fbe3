import type { InboundCall } from "../../bindings/endpoint.ts";
import { type Caller, checkScheme, type Scheme, type SchemeOptions, type VerifyResult } from "../scheme.ts";

type Certificate = NonNullable<InboundCall["certificate"]>;

/** A subject is only unique under its issuer, and a workload's certificate may have nothing but alternative names. */
function byNames({ issuer, subject, subjectAltName }: Certificate): Caller | undefined {
  return subject || subjectAltName ? { id: JSON.stringify([issuer, subject, subjectAltName ?? ""]) } : undefined;
}

/**
 * Requires a client certificate that verifies against the server's `tls.ca`. `verify` gives its caller, or `undefined`
 * to refuse it. Without `verify`, each certificate's names and issuer make one caller, so a renewal keeps its tasks.
 * @example auth: mutualTls(({ fingerprint256 }) => partners.get(fingerprint256))
 */
export function mutualTls(verify?: undefined, options?: SchemeOptions): Scheme;
export function mutualTls<C extends Caller>(
  verify: (certificate: Certificate) => VerifyResult<C>,
  options?: SchemeOptions,
): Scheme<C & Caller>;
export function mutualTls(
  verify: (certificate: Certificate) => VerifyResult<Caller> = byNames,
  options: SchemeOptions = {},
): Scheme {
  checkScheme("mutualTls", "certificate", verify, options);
  const { name = "mutualTls", description } = options;
  return {
    name,
    declaration: { mtlsSecurityScheme: { description } },
    challenge: "MutualTLS",
    async verify({ certificate }) {
      const caller = certificate && (await verify(certificate));
      return caller ? { caller } : undefined;
    },
  };
}
