import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { request } from "node:https";
import { text } from "node:stream/consumers";
import { Client, credentials, Metadata } from "@grpc/grpc-js";
import { mutualTls } from "holdfast-a2a";
import { expect, onTestFinished, test } from "vitest";
import { certificates } from "../support/certificates.ts";
import { byName, echo, served } from "../support/served.ts";

const { ca, server, alice, bob, stranger, strangerCa } = certificates();

async function get(url, options = {}) {
  const [response] = await once(request(url, { ca, agent: false, ...options }).end(), "response");
  return text(response);
}

function listOverGrpc(url, { cert, key } = {}) {
  const secure = credentials.createSsl(...[ca, key, cert].map((pem) => pem && Buffer.from(pem)));
  const client = new Client(`localhost:${new URL(url).port}`, secure, { "grpc.enable_http_proxy": 0 });
  onTestFinished(() => client.close());
  const asIs = (bytes) => bytes;
  const path = "/lf.a2a.v1.A2AService/ListTasks";
  return new Promise((resolve) => client.makeUnaryRequest(path, asIs, asIs, Buffer.alloc(0), new Metadata(), resolve));
}

test("A client that offers h2 and HTTP/1.1 gets the card, with https addresses", async () => {
  const { url } = await served(echo, { tls: server });
  const card = JSON.parse(await get(`${url}/.well-known/agent-card.json`, { ALPNProtocols: ["h2", "http/1.1"] }));
  expect(url).toMatch(/^https:/);
  expect(card.supportedInterfaces.map((each) => each.url)).toEqual([url, url, new URL(url).host]);
});

test.each(["send", "stream"])("A long answer to message:%s arrives whole, in characters of any width", async (verb) => {
  const long = "é😀x".repeat(300_000);
  const { url } = await served({ ...echo, run: () => long }, { tls: server });
  const headers = { "content-type": "application/json", "a2a-version": "1.0" };
  const message = { messageId: "1", role: "ROLE_USER", parts: [{ text: "hi" }] };
  const sent = request(`${url}/message:${verb}`, { ca, agent: false, method: "POST", headers });
  const [response] = await once(sent.end(JSON.stringify({ message })), "response");
  expect((await text(response)).includes(`"text":"${long}"`)).toBe(true);
});

test.each([
  ["HTTP", (url, pair) => get(`${url}/tasks`, pair)],
  ["gRPC", listOverGrpc],
])("Over %s a scheme sees the peer's address, and a certificate only if it verified", async (_, call) => {
  const seen = [];
  const verify = async ({ certificate, address }) => void seen.push({ certificate, address });
  // As two files from Windows are, joined.
  const authorities = [ca, ca].map((pem) => `\uFEFF${pem.replaceAll("\n", "\r\n")}`).join("");
  const { url } = await served({ ...echo, auth: { ...byName, verify } }, { tls: { ...server, ca: authorities } });
  for (const pair of [alice, stranger, undefined]) await call(url, pair);
  const certificate = {
    subject: "CN=alice",
    issuer: "CN=Test CA",
    subjectAltName: "URI:spiffe://agents.test/alice",
    fingerprint256: new X509Certificate(alice.cert).fingerprint256,
  };
  const address = "127.0.0.1";
  expect(seen).toEqual([{ certificate, address }, { address }, { address }]);
});

test.each([undefined, server])("An agent that declares mutual TLS does not start without tls.ca (%#)", async (tls) => {
  await expect(served({ ...echo, auth: [byName, mutualTls()] }, { tls })).rejects.toThrow("Set tls.ca (--tls-ca)");
});

test.each([
  [{ cert: "server.pem" }, /tls\.cert .* is not PEM/],
  [{ cert: server.key }, /tls\.cert .* holds no certificate/],
  [{ cert: server.cert.slice(0, 200) }, /tls\.cert .* is damaged/],
  [{ key: undefined }, /tls\.key .* is missing/],
  [{ key: server.cert }, /tls\.key .* is not a private key/],
  [{ key: bob.key }, /is not the key of the certificate/],
  [{ ca: bob.key }, /tls\.ca .* holds no certificate/],
  [{ ca: ca + strangerCa.slice(0, 200) }, /tls\.ca .* is damaged/],
])("Mistake %# in tls is named", async (wrong, message) => {
  await expect(served(echo, { tls: { ...server, ...wrong } })).rejects.toThrow(message);
});
