import { connect as connectNats, nkeys } from "@nats-io/transport-node";
import { connect } from "holdfast-a2a";
import { onTestFinished, vi } from "vitest";
import { HEARTBEAT_INTERVAL } from "../../dist/bindings/nats/broker.js";
import { folderWith } from "../cli/support.ts";
import { startNats } from "../support/nats.ts";
import { served } from "../support/served.ts";

/** A broker until the current test ends. */
export async function brokerWith(config = "") {
  const broker = await startNats(config);
  onTestFinished(broker.close);
  return {
    ...broker,
    serve: (agents, options = {}) => served(agents, { port: undefined, nats: broker.url, ...options }),
    client: (name, options = {}) => clientOf(`${broker.url}/${name}`, options),
    /** A plain connection, with all that it hears on `subject`. */
    async listen(subject: string, options = {}) {
      const nats = await connectNats({ servers: broker.url, reconnect: false, ...options });
      onTestFinished(() => nats.close());
      const heard = [];
      nats.subscribe(subject, { callback: (_, message) => void heard.push(message) });
      await nats.flush();
      return { nats, heard };
    },
  };
}

export async function clientOf(source, options = {}) {
  const client = await connect(source, { retry: false, breaker: false, ...options });
  onTestFinished(client.close);
  return client;
}

export const sqlite = () => `sqlite:${folderWith({})}/tasks.db`;

/** Heartbeats then come only when the test says. */
export function manualHeartbeats() {
  const beats = [];
  const real = setInterval;
  const spy = vi.spyOn(globalThis, "setInterval").mockImplementation((work, every) => {
    if (every === HEARTBEAT_INTERVAL) beats.push(work);
    return real(work, every === HEARTBEAT_INTERVAL ? 2 ** 30 : every);
  });
  onTestFinished(() => spy.mockRestore());
  return () => beats.map((beat) => beat());
}

/** A JWT as NATS signs them. */
function jwt(issuer, subject, claims) {
  const encode = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");
  const about = { iss: issuer.getPublicKey(), sub: subject.getPublicKey(), nats: { ...claims, version: 2 } };
  const signed = `${encode({ typ: "JWT", alg: "ed25519-nkey" })}.${encode(about)}`;
  return `${signed}.${Buffer.from(issuer.sign(Buffer.from(signed))).toString("base64url")}`;
}

/** A broker's configuration that asks for a `.creds` file, and such a file as Windows would save it. */
export function operatorMode() {
  const [operator, account, user] = [nkeys.createOperator(), nkeys.createAccount(), nkeys.createUser()];
  const limits = { subs: -1, data: -1, payload: -1 };
  const config = `
      operator: "${jwt(operator, operator, { type: "operator" })}"
      resolver: MEMORY
      resolver_preload: { ${account.getPublicKey()}: "${jwt(operator, account, { type: "account", limits: { ...limits, conn: -1 } })}" }`;
  const block = (name, text) => `-----BEGIN ${name}-----\r\n${text}\r\n------END ${name}------\r\n\r\n`;
  const seed = Buffer.from(user.getSeed());
  const creds = `\uFEFF${block("NATS USER JWT", jwt(account, user, { type: "user", ...limits }))}${block("USER NKEY SEED", seed)}`;
  return { config, creds };
}

export const frame = (line: object, bytes = "") => `${JSON.stringify(line)}\n${bytes}`;
export const lineOf = (message) => JSON.parse(message.string().split("\n")[0]);
export const bytesOf = (message) => message.data.length - message.data.indexOf(10) - 1;

/** The first frame of a call. */
export function opening(method: string, params: object, { credit = 1_000_000, end = true, headers = {} } = {}) {
  const head = { headers: { "content-type": "application/json", "a2a-version": "1.0", ...headers } };
  return frame({ at: 0, credit, head, end }, JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }));
}
