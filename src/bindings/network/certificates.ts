import { X509Certificate } from "node:crypto";
import type { PeerCertificate } from "node:tls";
import type { ClientCertificate } from "../endpoint.ts";

type Pems<T> = { [Name in "ca" | "cert" | "key"]?: T };

/** A client's certificates as text. Node would take a file's name for a CA, and then trust nobody. */
export function pemsOf(tls: Pems<string | Uint8Array>, option: string): Pems<string> {
  const [ca, cert, key] = [tls.ca, tls.cert, tls.key].map((pem) => pem && Buffer.from(pem).toString());
  for (const [name, pem] of Object.entries({ ca, cert, key })) {
    if (pem?.includes("-----BEGIN") === false)
      throw new TypeError(`${option}.${name} takes the contents of a PEM file`);
  }
  if (!cert !== !key) throw new TypeError(`A client certificate needs both ${option}.cert and ${option}.key`);
  return { ca, cert, key };
}

/** Describes a certificate that has verified. Node gives an empty object where there was none. */
export function describeCertificate(peer: Partial<PeerCertificate> | undefined): ClientCertificate | undefined {
  if (!peer?.raw) return undefined;
  const { subject = "", issuer, subjectAltName, fingerprint256 } = new X509Certificate(peer.raw);
  return { subject, issuer, subjectAltName, fingerprint256 };
}
