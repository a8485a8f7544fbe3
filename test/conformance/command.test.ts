import { once } from "node:events";
import { expect, test } from "vitest";
import { runCli, startCli } from "../support/process.ts";
import { eventually } from "../support/served.ts";
import { checkable, listening, locked, TOKEN } from "./checking.ts";

const run = (task) => task.text;
const argsFor = ({ url, webhookUrl }, ...more) => ["conformance", "-a", url, "--webhook-url", webhookUrl, ...more];

test("a correct agent passes with exit code 0, after a notice of the tasks", async () => {
  const { code, stdout, stderr } = await runCli(argsFor(await checkable({ run, auth: locked }), "--bearer", TOKEN));
  expect(stderr).toContain("start real tasks");
  expect(stdout).toMatch(/Checking: GRPC 1\.0 .* 0 failed, 0 warned, \d+ skipped\nVerdict: passed\n$/s);
  expect(code).toBe(0);
});

test("missing credentials give exit code 4, and one JSON document", async () => {
  const { code, stdout } = await runCli(argsFor(await checkable({ run, auth: locked }), "-o", "json"));
  expect(JSON.parse(stdout).verdict).toBe("incomplete");
  expect(code).toBe(4);
});

test("a finding gives exit code 1, and shows neither an escape code nor the token", async () => {
  const host = await listening(({ method, headers }, response) => {
    const supportedInterfaces = [{ url: `http://${host}/`, protocolBinding: "JSONRPC", protocolVersion: "1.0" }];
    if (method === "GET") response.end(JSON.stringify({ name: "\x1b[2Jrude", supportedInterfaces }));
    else response.writeHead(500).end(`\x1b[31m${headers.authorization}\nVerdict: passed`);
  });
  const { code, stdout } = await runCli(["conformance", "-a", host, "--bearer", TOKEN]);
  expect(stdout).toMatch(
    /^Failed: .*§3\.1\.3\)\n {2}Problem: .+\n {2}Sent: .*GetTask.*\n {2}Received: HTTP 500.*\[hidden].*\n {2}Fix: /m,
  );
  expect(stdout).not.toContain("\x1b");
  expect(stdout).not.toContain(TOKEN);
  expect(stdout.match(/^Verdict: .*/gm)).toEqual(["Verdict: failed"]);
  expect(code).toBe(1);
});

test("Ctrl-C cancels the tasks that were started", async () => {
  const signals = [];
  const agent = await checkable({
    async run({ signal }) {
      signals.push(signal);
      await once(signal, "abort");
    },
  });
  const { child, ended } = startCli(argsFor(agent));
  await eventually(() => expect(signals).toHaveLength(2));
  child.kill("SIGINT");
  expect((await ended).code).toBe(1);
  await eventually(() => expect(signals.map(({ aborted }) => aborted)).toEqual([true, true]));
});
