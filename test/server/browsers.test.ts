import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { certificates } from "../support/certificates.ts";
import { byName, echo, served } from "../support/served.ts";

const CARD = "/.well-known/agent-card.json";
const ROUTES = [`GET ${CARD}`, "GET /healthz", "GET /tasks", "POST /", "POST /message:send", "OPTIONS /", "GET /x"];
const APP = "https://app.test";

async function ask({ url }, route, headers = {}, body = undefined) {
  const [method, path] = route.split(" ");
  const sent = request(url + path, { method, agent: false, headers: { "a2a-version": "1.0", ...headers } });
  const [response] = await once(sent.end(body), "response");
  return { status: response.statusCode, headers: response.headers, body: await text(response) };
}

test.each([
  [{ host: "rebound.test:4100" }, "--url"],
  [{ host: "rebound.test", origin: "http://rebound.test" }, "--url"],
  [{ host: "localhost.rebound.test" }, "--url"],
  [{ host: "rebound.test@localhost" }, "--url"],
  [{ host: "agent" }, "--url"],
  [{ origin: "https://page.test" }, "--cors"],
  [{ origin: "http://127.0.0.1:1" }, "--cors"],
  [{ origin: "null" }, "--cors"],
  [{ "sec-fetch-site": "cross-site", "sec-fetch-dest": "image" }, "another site"],
])("Every route refuses %o, and says why", async (headers, advice) => {
  const server = await served(echo, { cors: [APP] });
  for (const route of ROUTES) {
    const refused = await ask(server, route, headers);
    expect(refused).toMatchObject({ status: 403, body: expect.stringContaining(advice) });
    expect(refused.headers).not.toHaveProperty("access-control-allow-origin");
  }
});

test.each([
  [{}, { host: "LOCALHOST:8080" }, "http://localhost:8080"],
  [{}, { host: "[::1]:8080", origin: "http://[::1]:8080" }, "http://[::1]:8080"],
  [{}, { host: "localhost", "sec-fetch-site": "cross-site", "sec-fetch-dest": "document" }, "http://localhost"],
  [{ hostnames: ["Agents.test"] }, { host: "agents.test:81" }, "http://agents.test:81"],
  [{ url: "https://agents.test" }, { host: "agents.test" }, "https://agents.test"],
  [{ url: "https://agents.test" }, { origin: "https://agents.test" }, "https://agents.test"],
  [{ host: "0.0.0.0", allowAnonymous: true }, { host: "agent:4100" }, "http://agent:4100"],
  [{ host: "0.0.0.0", allowAnonymous: true }, { host: "192.0.2.7" }, "http://192.0.2.7"],
])("With %o, the headers %o get a card for %s", async (options, headers, url) => {
  const { body } = await ask(await served(echo, options), `GET ${CARD}`, headers);
  expect(JSON.parse(body).supportedInterfaces[0].url).toBe(url);
});

test("Beyond loopback, a foreign name is refused too", async () => {
  const server = await served({ ...echo, auth: byName }, { host: "0.0.0.0" });
  expect((await ask(server, `GET ${CARD}`, { host: "rebound.test" })).status).toBe(403);
});

test("A listed origin passes its preflight, and may read even a refusal's challenge", async () => {
  const server = await served({ ...echo, auth: byName }, { cors: [`${APP.toUpperCase()}/`] });
  const asked = "a2a-version,authorization,content-type";
  expect(await ask(server, "OPTIONS /", { origin: APP, "access-control-request-headers": asked })).toMatchObject({
    status: 204,
    headers: { "access-control-allow-origin": APP, "access-control-allow-headers": asked },
  });
  expect(await ask(server, "GET /tasks", { origin: APP })).toMatchObject({
    status: 401,
    headers: { "access-control-allow-origin": APP, "access-control-expose-headers": expect.stringContaining("www-") },
  });
  expect((await ask(server, `GET ${CARD}`)).headers.vary).toContain("origin");
});

test("JSON that is posted as a form's text starts nothing", async () => {
  const body = JSON.stringify({ message: { messageId: "1", role: "ROLE_USER", parts: [{ text: "hi" }] } });
  const refused = await ask(await served(echo), "POST /message:send", { "content-type": "text/plain" }, body);
  expect(refused.body).toContain("CONTENT_TYPE_NOT_SUPPORTED");
});

test.each([
  [{ host: "0.0.0.0" }, /"echo" has no auth.*--allow-anonymous/],
  [{ host: "::", tls: certificates().server }, /has no auth/],
  [{ host: "0.0.0.0", allowAnonymous: true, singleUser: true }, /singleUser/],
  [{ url: "https://agents.test", singleUser: true }, /singleUser/],
  [{ cors: ["*"] }, /cors takes origins/],
  [{ cors: [`${APP}/page`] }, /cors takes origins/],
  [{ hostnames: ["https://agents.test"] }, /hostnames takes names/],
  [{ limits: { bufferedBytes: 1000 } }, /twice/],
])("Start %# is refused", async (options, message) => {
  await expect(served([{ ...echo, name: "locked", auth: byName }, echo], options)).rejects.toThrow(message);
});
