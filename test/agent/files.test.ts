import { once } from "node:events";
import { createServer } from "node:http";
import { gzipSync } from "node:zlib";
import { FileError, textOf } from "holdfast-a2a";
import { testAgent } from "holdfast-a2a/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { OutboundGuard } from "../../dist/security/outbound.js";
import { fetchOutbound } from "../../dist/server/runtimes/fetch-outbound.js";
import { echo, eventually, onManualClock, served } from "../support/served.ts";

const described = (files) => files.map(({ bytes, ...rest }) => ({ ...rest, content: Buffer.from(bytes).toString() }));
const reader = (options) => ({
  ...echo,
  run: async (task) => ({ data: described(await task.files(undefined, options)) }),
});
const filesIn = (task) => task.artifacts?.[0].parts[0].data ?? task.status;
const failureOf = ({ status }) => (status.state === "TASK_STATE_FAILED" ? textOf(status.message) : status.state);

/** Serves files on loopback. Without an `answer`, the path says what to do. */
async function fileServer(answer = byPath) {
  const requests = [];
  const server = createServer((request, response) => {
    const seen = { url: request.url, headers: request.headers, closed: false };
    requests.push(seen);
    response.on("close", () => Object.assign(seen, { closed: true }));
    answer(new URL(request.url, "http://127.0.0.1"), response);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const host = `127.0.0.1:${server.address().port}`;
  return { requests, host, port: server.address().port, url: `http://${host}` };
}

function byPath({ pathname, searchParams }, response) {
  const [, what, number] = pathname.split("/");
  const answers = {
    status: () => response.writeHead(Number(number)).end("a private page"),
    redirect: () => response.writeHead(302, { location: searchParams.get("to") ?? pathname }).end(),
    bytes: () => response.end("x".repeat(Number(number))),
    gzip: () => response.writeHead(200, { "content-encoding": "gzip" }).end(gzipSync("x".repeat(Number(number)))),
    cut: () => response.writeHead(200, { "content-length": 10 }).write("half", () => response.destroy()),
    stall: () => response.write("a start"),
    table: () => response.writeHead(200, { "content-type": "text/csv" }).end("a,b"),
  };
  answers[what]();
}

describe.each([
  ["on Node", (options) => new OutboundGuard(options)],
  ["where there is only fetch", fetchOutbound],
])("%s", (_, outboundOf) => {
  async function setUp(options) {
    const files = await fileServer();
    const resolve = async (name) => {
      if (name === "intranet.test") return ["127.0.0.1"];
      throw Object.assign(new Error(`No ${name}`), { code: name === "flaky.test" ? "EAI_AGAIN" : "ENOTFOUND" });
    };
    const outbound = outboundOf({ allowHosts: [files.host], resolve });
    onTestFinished(() => outbound.close?.());
    const agent = onManualClock(reader(options), undefined, (url, request) => outbound.fetch(url, request));
    const client = agent.client();
    const link = (path) => ({ url: new URL(path, files.url).href, filename: "claim.pdf" });
    return { ...agent, files, client, link, send: (...paths) => client.send(paths.map(link)) };
  }

  test("bytes, data: URLs and links all arrive as bytes, in the message's order", async () => {
    const { client, files } = await setUp();
    const task = await client.send([
      { text: "Read these" },
      { raw: Buffer.from("inline"), filename: "../../.profile", mediaType: "text/plain" },
      { url: "data:text/html;base64,PGI+" },
      { url: "DATA:,a%20b", mediaType: "text/markdown" },
      { url: `${files.url}/redirect?to=/table`, filename: "t.csv" },
      { url: `${files.url}/gzip/3`, mediaType: "text/plain" },
    ]);
    expect(filesIn(task)).toEqual([
      { content: "inline", filename: "profile", mediaType: "text/plain" },
      { content: "<b>", mediaType: "text/html" },
      { content: "a b", mediaType: "text/markdown" },
      { content: "a,b", filename: "t.csv", mediaType: "text/csv" },
      { content: "xxx", mediaType: "text/plain" },
    ]);
  });

  test("no credential is sent, not even one in the URL", async () => {
    const { send, files } = await setUp();
    expect(filesIn(await send(`http://ann:secret@${files.host}/table`))).toMatchObject([{ content: "a,b" }]);
    expect(files.requests[0].headers).not.toHaveProperty("authorization");
  });

  test("a private address is not reached, by a link or a redirect, and looks like a name that does not exist", async () => {
    const { send, logs } = await setUp();
    const secret = await fileServer();
    const targets = [secret.url, `https://intranet.test:${secret.port}`, `https://nowhere.test:${secret.port}`];
    for (const path of targets.flatMap((target) => [`${target}/table`, `/redirect?to=${target}/table`])) {
      expect(failureOf(await send(path))).toBe(
        'The file "claim.pdf" could not be read: its URL does not lead to an address that this agent may fetch from. Another try will not help.',
      );
    }
    expect(secret.requests).toEqual([]);
    expect(logs.find(({ message }) => message === "A file could not be read").err.message).toMatch(/allowHosts/);
  });

  test.each([
    ["/status/404", "its server answered with HTTP 404. Another try will not help."],
    ["/status/429", "its server answered with HTTP 429. Another try may help."],
    ["/status/503", "its server answered with HTTP 503. Another try may help."],
    ["/cut", "the connection to its server failed. Another try may help."],
    ["https://flaky.test/", "the connection to its server failed. Another try may help."],
    ["/redirect", "it redirects too often, or to an unsafe URL. Another try will not help."],
    ["/redirect?to=data:,x", "it redirects too often, or to an unsafe URL. Another try will not help."],
    ["urn:claim:7", "its URL is not a valid http, https or data: URL. Another try will not help."],
    ["data:;base64,%%%", "its data: URL is not valid. Another try will not help."],
  ])("%s fails the task with the cause", async (path, cause) => {
    const { send } = await setUp();
    expect(failureOf(await send(path))).toBe(`The file "claim.pdf" could not be read: ${cause}`);
  });

  test("the size limit is for all files together, and counts decompressed bytes", async () => {
    const { send, client, link } = await setUp({ maxBytes: 1000 });
    const tooLarge = "could not be read: the message's files pass the limit of 1000 bytes. Another try will not help.";
    expect(filesIn(await send("/bytes/500", "/gzip/500"))).toHaveLength(2);
    expect(failureOf(await send("/bytes/500", "/bytes/501"))).toContain(tooLarge);
    expect(failureOf(await send("/gzip/100000"))).toContain(tooLarge);
    expect(failureOf(await client.send([link("/bytes/999"), { url: "data:,ab" }]))).toBe(
      `File 2 of the message ${tooLarge}`,
    );
    expect(failureOf(await client.send(new Uint8Array(1001)))).toBe(`File 1 of the message ${tooLarge}`);
  });

  test("one message sets off at most 100 downloads", async () => {
    const { send, files } = await setUp();
    expect(failureOf(await send(...Array(150).fill("/bytes/0")))).toContain("more than 100 URLs");
    expect(files.requests).toHaveLength(100);
  });

  test("a download that stalls is given up after two minutes", async () => {
    const { send, files, clock } = await setUp();
    const sending = send("/stall");
    await eventually(() => expect(files.requests).toHaveLength(1));
    await clock.advance(120_000);
    expect(failureOf(await sending)).toContain("took longer than 120 seconds. Another try may help.");
    await eventually(() => expect(files.requests[0].closed).toBe(true));
  });

  test("a cancel stops the download", async () => {
    const { client, link, files } = await setUp();
    const { id } = await client.send(link("/stall"), { returnImmediately: true });
    await eventually(() => expect(files.requests).toHaveLength(1));
    await client.cancelTask({ id });
    await eventually(() => expect(files.requests[0].closed).toBe(true));
  });
});

test("serve fetches only from allowed private hosts, within limits.messageBytes", async () => {
  const [allowed, other] = [await fileServer(), await fileServer()];
  const client = await (
    await served(reader(), { allowHosts: [allowed.host], limits: { messageBytes: 5000 } })
  ).client();
  expect(filesIn(await client.send({ url: `${allowed.url}/table` }))).toMatchObject([{ content: "a,b" }]);
  expect(failureOf(await client.send({ url: `${allowed.url}/bytes/5001` }))).toContain("limit of 5000 bytes");
  expect(failureOf(await client.send({ url: `${other.url}/table` }))).toContain("may fetch from");
  expect(other.requests).toEqual([]);
});

test("a step tries again while that may help, and its error is still a FileError that the caller sees", async () => {
  const statuses = [503, 404];
  const files = await fileServer((_, response) => response.writeHead(statuses.shift()).end());
  let thrown;
  const run = (task) =>
    task
      .step("read", async () => described(await task.files()), {
        retries: 5,
        backoff: 1,
        retryIf: (error) => error instanceof FileError && error.retryable,
      })
      .catch((error) => {
        thrown = error;
        throw error;
      });
  const client = await (await served({ ...echo, durable: true, run }, { allowHosts: [files.host] })).client();
  expect(failureOf(await client.send({ url: files.url }))).toContain("HTTP 404");
  expect(files.requests).toHaveLength(2);
  expect(thrown).toBeInstanceOf(FileError);
  expect(thrown.retryable).toBe(false);
});

test("a signal in the options stops the download, with its own reason", async () => {
  const files = await fileServer();
  const attempts = [];
  const run = async (task) => {
    const stop = new AbortController();
    const reading = task.files(task.message, { signal: stop.signal }).catch((error) => error);
    attempts.push(stop);
    return reading;
  };
  const client = await (await served({ ...echo, run }, { allowHosts: [files.host] })).client();
  const sending = client.send({ url: `${files.url}/stall` });
  await eventually(() => expect(files.requests).toHaveLength(1));
  attempts[0].abort("stopped");
  expect(textOf(await sending)).toBe("stopped");
  await eventually(() => expect(files.requests[0].closed).toBe(true));
});

test("outside a step, a durable agent reads the files of any of its messages, again after a crash", async () => {
  const run = async (task) => {
    const before = described(await task.files());
    await task.ask("Anything else?");
    return { data: [...before, ...described(await task.files(task.history[0]))] };
  };
  const agent = await testAgent({ ...echo, durable: true, run });
  onTestFinished(agent.close);
  const asked = await agent.send({ url: "data:,one" });
  await agent.crash();
  expect(filesIn(await agent.send("no", { task: asked }))).toMatchObject([{ content: "one" }, { content: "one" }]);
});

test("a misuse fails the task, even if it is caught", async () => {
  const run = async (task) => {
    try {
      await task.files("claim.pdf");
    } catch {}
    return "fine";
  };
  const agent = await testAgent({ ...echo, run });
  onTestFinished(agent.close);
  expect((await agent.send("hi")).status.state).toBe("TASK_STATE_FAILED");
  expect(agent.logs.at(-1).err.message).toBe("task.files takes a Message");
});
