import { createPrivateKey, X509Certificate } from "node:crypto";

/** Each is PEM, as text or bytes. */
export interface TlsOptions {
  /** The server's certificate, followed by any intermediate ones. */
  cert: string | Uint8Array;
  key: string | Uint8Array;
  /** The authorities whose client certificates count. Without it, clients are not asked for one. */
  ca?: string | Uint8Array;
}

export interface Tls {
  readonly pem: { readonly cert: string; readonly key: string; readonly ca: string | undefined };
  readonly leaf: X509Certificate;
}

/** Node's own errors name no input, and it takes a `ca` that holds no certificate without a word. */
export function checkTls(given: TlsOptions): Tls {
  const cert = textOf(given.cert, "cert");
  const key = textOf(given.key, "key");
  const ca = given.ca === undefined ? undefined : textOf(given.ca, "ca");
  const leaf = firstCertificate(cert, "cert");
  if (ca !== undefined) firstCertificate(ca, "ca");
  if (key.includes("ENCRYPTED")) throw refusal("key", "has a passphrase. Remove it with `openssl pkey`.");
  const privateKey = parsed("key", "private key", () => createPrivateKey(key));
  if (!leaf.checkPrivateKey(privateKey))
    throw refusal("key", "is not the key of the certificate. In a chain, the server's own certificate comes first.");
  return { pem: { cert, key, ca }, leaf };
}

function refusal(name: keyof TlsOptions, problem: string, cause?: unknown): TypeError {
  return new TypeError(`tls.${name} (--tls-${name}) ${problem}`, { cause });
}

function textOf(given: string | Uint8Array | undefined, name: keyof TlsOptions): string {
  if (given === undefined) throw refusal(name, "is missing. TLS needs both a certificate and its key.");
  // Joining files leaves a byte-order mark in the middle, where it would hide the certificate after it.
  const text = Buffer.from(given).toString().replaceAll("\uFEFF", "");
  if (text.includes("-----BEGIN ")) return text;
  throw refusal(
    name,
    "is not PEM, which is UTF-8 text with a -----BEGIN line. In code, give a file's content and not its path.",
  );
}

function firstCertificate(pem: string, name: keyof TlsOptions): X509Certificate {
  const blocks = pem.match(/-----BEGIN CERTIFICATE-----[^-]*(-----END CERTIFICATE-----)?/g) ?? [];
  const [first] = blocks.map((block) => parsed(name, "certificate", () => new X509Certificate(block)));
  if (!first) throw refusal(name, "holds no certificate");
  return first;
}

function parsed<T>(name: keyof TlsOptions, what: string, parse: () => T): T {
  try {
    return parse();
  } catch (cause) {
    throw refusal(name, `is not a ${what}, or is damaged`, cause);
  }
}
