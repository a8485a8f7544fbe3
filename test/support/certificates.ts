// Real certificates, made with the `openssl` command.
import { execFileSync } from "node:child_process";
import { makeFolder } from "./folder.ts";

/** In PEM. */
export interface KeyPair {
  cert: string;
  key: string;
}

function make(subject: string, extensions: string[], issuer?: KeyPair): KeyPair {
  const folder = makeFolder({ config: "[req]\ndistinguished_name=dn\n[dn]\n", ...issuer });
  const args = [
    ..."req -x509 -config config -utf8 -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout -".split(" "),
    ...["-subj", subject, ...extensions.flatMap((extension) => ["-addext", extension])],
    ...(issuer ? ["-CA", "cert", "-CAkey", "key"] : []),
  ];
  try {
    const printed = execFileSync("openssl", args, { cwd: folder.path, encoding: "utf8", stdio: "pipe" });
    const [key, cert] = printed.split(/(?=-----BEGIN CERTIFICATE)/);
    return { cert, key };
  } finally {
    folder.remove();
  }
}

/** A new certificate authority. `ca` is its certificate. */
export function authority(name = "Test CA") {
  const root = make(`/CN=${name}`, ["basicConstraints=critical,CA:TRUE", "keyUsage=keyCertSign"]);
  return {
    ca: root.cert,
    /** @param subject A common name, or a whole subject such as `/O=Acme/CN=alice`. */
    issue: (subject: string, altNames?: string) =>
      make(subject.startsWith("/") ? subject : `/CN=${subject}`, altNames ? [`subjectAltName=${altNames}`] : [], root),
  };
}

function makeAll() {
  const { ca, issue } = authority();
  const other = authority("Stranger CA");
  return {
    ca,
    issue,
    server: issue("server", "DNS:localhost,DNS:agent.test,IP:127.0.0.1,IP:::1"),
    alice: issue("alice", "URI:spiffe://agents.test/alice"),
    bob: issue("bob"),
    strangerCa: other.ca,
    /** Also named alice, but by another authority. */
    stranger: other.issue("alice", "URI:spiffe://agents.test/alice"),
  };
}

let made: ReturnType<typeof makeAll> | undefined;

/** One set for a test file. Serve with `tls: { ...server, ca }`. */
export function certificates() {
  made ??= makeAll();
  return made;
}
