import { X509Certificate } from "node:crypto";
import type { PeerCertificate } from "node:tls";
import type { ClientCertificate } from "./endpoint.ts";

/** Describes a certificate that has verified. Node gives an empty object where there was none. */
export function describeCertificate(peer: Partial<PeerCertificate> | undefined): ClientCertificate | undefined {
  if (!peer?.raw) return undefined;
  const { subject = "", issuer, subjectAltName, fingerprint256 } = new X509Certificate(peer.raw);
  return { subject, issuer, subjectAltName, fingerprint256 };
}
