import { createPrivateKey } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { createServer as createTlsServer } from "node:tls";
import { afterAll, afterEach, beforeAll, describe, expect, inject, it, onTestFinished, vi } from "vitest";
import { openStore } from "../../dist/store/open.js";
import { AuthenticationCheck } from "../../dist/store/postgres/authentication.js";
import { connect, targetOf } from "../../dist/store/postgres/connection.js";
import { certificates } from "../support/certificates.ts";
import { makeFolder } from "../support/folder.ts";
import { type Postgres, runSql, startPostgres } from "../support/postgres.ts";
import { start } from "../support/process.ts";
import { hasPostgres } from "../support/stores.ts";

/** Each role signs in the way that it is named for. */
const RULES = `
hostnossl all plain     127.0.0.1/32 scram-sha-256
hostssl   all encrypted 127.0.0.1/32 scram-sha-256
host      all trusted   127.0.0.1/32 trust
host      all cleartext 127.0.0.1/32 password
hostssl   all alice     127.0.0.1/32 cert
host      all postgres  127.0.0.1/32 scram-sha-256
`;

/** The version of TLS that a store's connection has, or "plain", or why it did not open. */
async function outcomeOf(url: string) {
  try {
    await (await openStore(url)).close();
    const { pool } = await connect(targetOf(url));
    onTestFinished(() => pool.end());
    const [{ version }] = (await pool.query("SELECT version FROM pg_stat_ssl WHERE pid = pg_backend_pid()")).rows;
    return version ?? "plain";
  } catch (error) {
    return error.message;
  }
}

describe.skipIf(!hasPostgres)("a PostgreSQL store's connection", () => {
  let server: Postgres;
  let folder: ReturnType<typeof makeFolder>;
  const urlOf = (username: string, query: string) =>
    `${Object.assign(new URL(server.url), { username }).href}?${query.replaceAll("~", folder.path)}`;

  beforeAll(async () => {
    const { ca, strangerCa, server: pair, alice } = certificates();
    const locked = { type: "pkcs8", format: "pem", cipher: "aes-128-cbc", passphrase: "open" } as const;
    folder = makeFolder({ ca, strangerCa, cert: alice.cert, key: createPrivateKey(alice.key).export(locked) });
    server = await startPostgres(
      { fsync: "off", ssl: "on", ssl_ca_file: "ca.crt" },
      { "server.crt": pair.cert, "server.key": pair.key, "ca.crt": ca, "pg_hba.conf": RULES },
    );
    for (const role of ["plain", "encrypted", "trusted", "cleartext", "alice"]) {
      await runSql(server.url, `CREATE ROLE ${role} SUPERUSER LOGIN PASSWORD '${new URL(server.url).password}'`);
    }
  });
  afterAll(async () => {
    await server.close();
    folder.remove();
  });
  afterEach(() => void vi.unstubAllEnvs());

  it.for([
    ["postgres", "", /^TLS/],
    ["plain", "", /^plain/],
    ["postgres", "sslmode=disable", /^plain/],
    ["postgres", "sslmode=allow", /^plain/],
    ["encrypted", "sslmode=allow", /^TLS/],
    ["postgres", "sslmode=require&uselibpqcompat=true", /^TLS/],
    ["plain", "sslmode=require&uselibpqcompat=true", /no pg_hba.conf entry/],
    ["postgres", "sslmode=verify_full", /sslmode \(PGSSLMODE\) must be one of/],
    ["postgres", "ssl_mode=require", /"ssl_mode" that Holdfast does not support/],
    ["postgres", "requiressl=1", /Add sslrootcert=FILE/],
    ["postgres", "sslrootcert=system", /Add sslrootcert=FILE/],
    ["postgres", "sslrootcert=~/ca&sslcrl=~/ca", /CRL/],
    ["postgres", "ssl_max_protocol_version=TLSv1.2", /^TLSv1.2/],
    ["alice", "sslrootcert=~/ca&sslcert=~/cert&sslkey=~/key&sslpassword=open", /^TLS/],
    ["alice", "sslrootcert=~/ca&sslcert=~/cert&sslkey=~/key&sslcertmode=disable", /valid client certificate/],
    ["postgres", "channel_binding=require", /^TLS/],
    ["postgres", "channel_binding=require&sslrootcert=~/ca", /^TLS/],
    ["postgres", "channel_binding=require&sslrootcert=~/strangerCa", /certificate/],
    ["alice", "require_auth=none&sslrootcert=~/ca&sslcert=~/cert&sslkey=~/key&sslpassword=open", /^TLS/],
    ["plain", "require_auth=scram-sha-256", /^plain/],
    ["cleartext", "require_auth=password", /^TLS/],
    ["postgres", "require_auth=md5", /scram-sha-256, against require_auth/],
    ["plain", "channel_binding=require", /scram-sha-256, without channel binding/],
    ["cleartext", "channel_binding=require", /password, without channel binding/],
    ["trusted", "channel_binding=require", /none, without channel binding/],
    ["postgres", "require_auth=scram-sha-256", /^TLS/],
    ["cleartext", "require_auth=!password", /against require_auth/],
    ["trusted", "require_auth=password,md5", /against require_auth/],
    ["postgres", "gssencmode=require", /does not support gssencmode/],
    ["postgres", "gssencmode=disable&pgbouncer=true&connection_limit=1&connect_timeout=5", /^TLS/],
  ] as const)("as %s with ?%s gives %s", async ([role, query, outcome]) => {
    expect(await outcomeOf(urlOf(role, query))).toMatch(outcome);
  });

  it.for([
    ["PGSSLMODE", "disable", /^plain/],
    ["PGSSLMODE", "requir", /must be one of/],
    ["PGSSLROOTCERT", "ca", /^TLS/],
    ["PGSSLROOTCERT", "strangerCa", /certificate/],
    ["PGCHANNELBINDING", "require", /without channel binding/],
    ["PGSERVICE", "production", /does not support service/],
  ] as const)("with %s=%s gives %s", async ([name, value, outcome]) => {
    vi.stubEnv(name, name === "PGSSLROOTCERT" ? join(folder.path, value) : value);
    expect(await outcomeOf(urlOf("trusted", ""))).toMatch(outcome);
  });

  it("goes without TLS where the server has none, unless it must bind", async () => {
    const url = new URL("nothing", inject("postgres")).href;
    expect(await outcomeOf(url)).toContain('database "nothing" does not exist');
    expect(await outcomeOf(`${url}?channel_binding=require`)).toContain("without channel binding");
  });

  it("passes large rows through a checked connection, which the server can end", async () => {
    const { pool, newClient } = await connect(targetOf(urlOf("postgres", "channel_binding=require")));
    onTestFinished(() => pool.end());
    const text = "R\x01Z".repeat(1_000_000);
    const { rows } = await pool.query("SELECT $1::text AS text FROM generate_series(1, 3)", [text]);
    expect(rows.map((row) => row.text === text)).toEqual([true, true, true]);
    const client = newClient().on("error", () => {});
    await client.connect();
    await expect(client.query("SELECT pg_terminate_backend(pg_backend_pid())")).rejects.toThrow(/terminating/);
  });

  it("lets the process end while a checked connection is idle", async () => {
    const code = `
      const { connect, targetOf } = await import("${new URL("../../dist/store/postgres/connection.js", import.meta.url)}");
      const { pool } = await connect(targetOf("${urlOf("postgres", "channel_binding=require")}"));
      process.on("exit", () => console.log(pool.idleCount));`;
    const ended = await start(process.execPath, ["--input-type=module", "-e", code], {}).ended;
    expect(ended).toMatchObject({ code: 0, stdout: "1\n" });
  });

  it.for(["", "channel_binding=require"])("hangs up a connection under TLS with ?%s at once", async (query) => {
    const { pool, newClient } = await connect(targetOf(urlOf("postgres", query)));
    onTestFinished(() => pool.end());
    const client = newClient().on("error", () => {});
    await client.connect();
    const endless = client.query("SELECT pg_sleep(1000)");
    client.destroy();
    await expect(endless).rejects.toThrow();
  });
});

describe("a server that breaks the rules of authentication", () => {
  const request = (code: number, rest = "") => {
    const message = Buffer.from(`R${"\0".repeat(8)}${rest}`);
    message.writeUInt32BE(message.length - 1, 1);
    message.writeUInt32BE(code, 5);
    return message;
  };
  const [OK, PASSWORD, READY] = [request(0), request(3), Buffer.from("5a0000000549", "hex")];
  const SCRAM = request(10, "SCRAM-SHA-256\0\0");

  /** Gives the outcome, and what the client sent after the last of `replies`, each of which answers one message. */
  async function against(query: string, ...replies) {
    const received: Buffer[] = [];
    const mock = createServer((socket) => {
      socket.on("error", () => {});
      socket.on("data", (data) => {
        const reply = replies.shift();
        if (reply) socket.write(Buffer.concat(typeof reply === "function" ? reply(data) : reply));
        else received.push(data);
      });
    });
    await once(mock.listen(0, "127.0.0.1"), "listening");
    const outcome = await outcomeOf(
      `postgresql://app:secret@127.0.0.1:${mock.address().port}/db?sslmode=disable&${query}`,
    );
    await once(mock.close(), "close");
    return [outcome, received];
  }

  it.for([
    ["asks for the password", "channel_binding=require", [PASSWORD], /password, without channel binding/],
    ["asks for nothing", "channel_binding=require", [OK, READY], /none, without channel binding/],
    ["skips even its OK", "channel_binding=require", [READY], /none, without channel binding/],
    ["offers no binding", "channel_binding=require", [SCRAM], /scram-sha-256, without channel binding/],
    ["asks for the password after its OK", "require_auth=none", [OK, PASSWORD], /password, against require_auth/],
    ["gives a proof out of turn", "channel_binding=require", [request(12, "v=AAAA"), OK, READY], /./],
    ["begins twice", "require_auth=scram-sha-256", [SCRAM, SCRAM], /twice/],
    ["asks for GSSAPI", "require_auth=gss", [request(7)], /does not support/],
  ] as const)("gets nothing more if it %s, with %s", async ([, query, reply, outcome]) => {
    expect(await against(query, reply)).toEqual([expect.stringMatching(outcome), []]);
  });

  it.for(["", "require_auth=scram-sha-256"])("gets no statement after a wrong proof, with ?%s", async (query) => {
    const challenge = (first) => [request(11, `r=${String(first).split("r=")[1]}more,s=c2FsdA==,i=1`)];
    const replies = [[SCRAM], challenge, [request(12, "v=AAAA"), OK, READY]];
    expect(await against(query, ...replies)).toEqual([expect.stringContaining("signature does not match"), []]);
  });

  it("does not end the process by shutting down in the same packet as its welcome", async () => {
    const fields = Buffer.from("SFATAL\0C57P01\0Mterminating connection\0\0");
    const goodbye = Buffer.concat([Buffer.from([69, 0, 0, 0, fields.length + 4]), fields]);
    expect(await against("", [OK, READY, goodbye])).toEqual([expect.stringContaining("not queryable"), []]);
  });

  it("is checked under sslnegotiation=direct too", async () => {
    const { ca, server } = certificates();
    const protocols = [];
    const mock = createTlsServer({ ...server, ALPNProtocols: ["postgresql"] }, (socket) => {
      protocols.push(socket.alpnProtocol);
      socket.on("error", () => {}).once("data", () => socket.write(SCRAM));
    });
    await once(mock.listen(0, "127.0.0.1"), "listening");
    const folder = makeFolder({ ca });
    onTestFinished(() => folder.remove());
    const query = `sslnegotiation=direct&channel_binding=require&sslrootcert=${join(folder.path, "ca")}`;
    const outcome = await outcomeOf(`postgresql://app:secret@127.0.0.1:${mock.address().port}/db?${query}`);
    await once(mock.close(), "close");
    expect([outcome, protocols]).toEqual([expect.stringContaining("without channel binding"), ["postgresql"]]);
  });

  it("is noticed wherever its bytes are cut", () => {
    const bytes = Buffer.concat([OK, Buffer.from("S\0\0\0\x0dR\0\0\0\x08\0\0\0\x05"), READY, PASSWORD]);
    for (let cut = 0; cut < bytes.length; cut++) {
      const check = new AuthenticationCheck({ mustBind: false, allowedMethods: ["none"] });
      for (const byte of bytes.subarray(0, cut)) check.fromServer(Buffer.of(byte));
      expect(() => check.fromServer(bytes.subarray(cut))).toThrow("password, against require_auth");
    }
  });
});
