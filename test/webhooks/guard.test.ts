import { expect, onTestFinished, test, vi } from "vitest";
import { OutboundGuard } from "../../dist/security/outbound.js";
import { echo, eventually, gate, served } from "../support/served.ts";
import { LOOPBACK, receiver, WHOLE_TASK } from "./receiver.ts";

const FIELD = "configuration.taskPushNotificationConfig";
const resolve = async () => ["127.0.0.1"];

test("Every spelling of loopback is refused before anything runs or connects", async () => {
  const hook = await receiver();
  const run = vi.fn();
  const client = await (await served({ ...echo, run }, { resolve })).client();
  const hosts = "127.0.0.1 127.1 2130706433 0x7f.1 0177.0.0.1 127.0.0.1. １２７.0.0.1 %31%32%37.0.0.1 [::ffff:7f00:1]";
  for (const host of [...hosts.split(" "), "LOCALHOST", "inner.test"]) {
    await expect(client.send("hi", { webhook: `http://${host}:${hook.port}/` })).rejects.toMatchObject({
      field: `${FIELD}.url`,
      message: expect.stringContaining("--allow-host"),
    });
  }
  expect([run.mock.calls.length, hook.connections()]).toEqual([0, 0]);
});

// `check` only classifies: it opens no socket.
test.each([
  ..."0.0.0.0 10.1.2.3 172.16.0.9 192.168.7.7 169.254.7.7 100.64.0.9 198.18.0.9 224.0.0.9 255.255.255.255".split(" "),
  ..."[::] [::1] [fe80::9] [fd12::9] [fec0::9] [::ffff:10.1.2.3] [::10.1.2.3] [64:ff9b::a01:203]".split(" "),
  "[2002:a01:203::]",
])("%s is not a public address", async (host) => {
  await expect(new OutboundGuard({ resolve }).check(new URL(`http://${host}/`))).rejects.toThrow("private");
});

test("A webhook that could never be called is refused by its field", async () => {
  const { url } = await receiver();
  const client = await (await served(echo, LOOPBACK)).client();
  for (const [field, webhook] of [
    ["url", { url: url.replace("http", "ftp") }],
    ["url", { url: url.replace("//", "//user:password@") }],
    ["token", { url, token: "a\r\nx-other: b" }],
    ["authentication.scheme", { url, authentication: { scheme: "two words" } }],
  ])
    await expect(client.send("hi", { webhook })).rejects.toMatchObject({ field: `${FIELD}.${field}` });
});

test.each(["inner.test", "INNER.test:PORT", "127.0.0.1", "127.0.0.0/8"])("Allowing %s lets it in", async (entry) => {
  const hook = await receiver();
  const server = await served(echo, { resolve, allowHosts: [entry.replace("PORT", hook.port)] });
  await (await server.client()).send("hi", { webhook: `http://inner.test:${hook.port}/` });
  await eventually(() => expect(hook.accepted).toEqual(WHOLE_TASK));
  expect(hook.calls[0].headers.host).toBe(`inner.test:${hook.port}`);
});

test("A name that turns private after it was registered is not called", async () => {
  const hook = await receiver();
  const changing = vi.fn(resolve).mockRejectedValueOnce(new Error("not found"));
  const server = await served(echo, { resolve: changing });
  await (await server.client()).send("hi", { webhook: `http://turncoat.test:${hook.port}/` });
  await eventually(() => expect(server.logs).toMatchObject([{ failure: expect.stringContaining("private") }]));
  expect(hook.connections()).toBe(0);
});

test("Allowing one port opens no other, not even by a redirect", async () => {
  const inner = await receiver();
  const outer = await receiver(() => 307, { location: inner.url });
  const server = await served(echo, { allowHosts: [`127.0.0.1:${outer.port}`] });
  const client = await server.client();
  await expect(client.send("hi", { webhook: inner.url })).rejects.toMatchObject({ code: "INVALID_PARAMS" });
  await client.send("hi", { webhook: outer.url });
  await eventually(() => expect(server.logs).toMatchObject([{ failure: "HTTP 307" }]));
  expect(inner.connections()).toBe(0);
});

test("A name whose lookup hangs takes one lookup at a time, and holds up nothing for ever", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const asked = gate();
  const hanging = vi.fn(() => new Promise<string[]>(asked.open));
  const guard = new OutboundGuard({ resolve: hanging });
  const url = new URL("http://stuck.test/");
  const post = () => guard.post(url, {}, "{}", new AbortController().signal).catch(String);
  const failure = post();
  await asked.opened;
  const checked = guard.check(url);
  vi.advanceTimersByTime(10_000);
  expect(await failure).toContain("did not resolve");
  await checked;
  expect(hanging).toHaveBeenCalledOnce();

  const cut = post();
  await eventually(() => expect(hanging).toHaveBeenCalledTimes(2));
  await guard.close();
  expect(await cut).toContain("destroyed");
});
