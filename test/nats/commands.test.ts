import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { agentSource, folderWith } from "../cli/support.ts";
import { certificates } from "../support/certificates.ts";
import { describeWithNats } from "../support/nats.ts";
import { runCli, serveCli, start, startCli } from "../support/process.ts";
import { echo } from "../support/served.ts";
import { brokerWith, operatorMode } from "./support.ts";

const cwd = fileURLToPath(new URL("../..", import.meta.url));

const evaluate = (code: string) => start(process.execPath, ["--input-type=module", "-e", code], { cwd }).ended;

describeWithNats("NATS in a process of its own", () => {
  test("a client that is never closed waits for its answer, lets the process end, and connects again when it is next used", async () => {
    const broker = await brokerWith();
    await broker.serve(echo);
    const ended = await evaluate(`
      const { connect, textOf } = await import("holdfast-a2a");
      const client = await connect("${broker.url}/echo");
      console.log(textOf(await client.send("hi")));
      process.once("beforeExit", async () => console.log(textOf(await client.send("again"))));`);
    expect(ended).toMatchObject({ code: 0, stdout: "hi\nagain\n" });
  });

  test("serve with a port prints its broker too", async () => {
    const { url } = await brokerWith();
    const cwd = folderWith({ "agent.ts": agentSource('() => "hi"') });
    const server = await serveCli(["agent.ts", "--nats", url, "--store", "memory:"], { cwd });
    expect((await server.kill()).stdout).toContain(`Broker: ${url}\n`);
  });

  test("serve, agents, card get and send work through a broker, and print none of its credentials", async () => {
    const broker = await brokerWith("authorization { user: ada, password: s3cret }");
    const url = broker.url.replace("//", "//ada:s3cret@");
    const folder = folderWith({ "agent.ts": agentSource('(task) => task.needInput("Which one?")') });
    const server = startCli(["serve", "agent.ts", "--nats", url, "--store", "memory:"], { cwd: folder });
    onTestFinished(() => server.kill());
    expect((await server.printed(/^Listening: (.+)\n/m))[1]).toBe(broker.url);
    const agent = ["-a", `${url}/tester`];
    const runs = await Promise.all(
      [
        ["agents", url],
        ["card", "get", ...agent],
        ["send", ...agent, "hi", "--debug"],
        ["config", "show", ...agent],
      ].map((args) => runCli(args)),
    );
    expect(runs[0].stdout).toContain(`Address: ${broker.url}/tester`);
    expect(runs[1].stdout).toContain(`urn:holdfast:nats 1.0 ${broker.url}/tester`);
    expect(runs[2].stdout).toContain("Which one?");
    expect(runs[3].stdout).toContain(`${broker.url}/tester`);
    const stopped = await server.kill("SIGTERM");
    expect(stopped.code).toBe(0);
    expect(JSON.stringify([runs, stopped])).not.toContain("s3cret");
  });

  test("serve, agents, send and hub work over TLS with a .creds file", async () => {
    const { ca, server: own } = certificates();
    const { config, creds } = operatorMode();
    const cwd = folderWith({ ...own, ca, "user.creds": creds, "agent.ts": agentSource('() => "secured"') });
    const broker = await brokerWith(`${config}\ntls { cert_file: "${cwd}/cert", key_file: "${cwd}/key" }`);
    const url = broker.url.replace("nats:", "tls:");
    const signIn = ["--nats-creds", "user.creds"];
    const trusting = { cwd, env: { NODE_EXTRA_CA_CERTS: `${cwd}/ca` } };
    async function started(...args) {
      const process = startCli([...args, "--nats", url, ...signIn, "--store", "memory:"], trusting);
      onTestFinished(() => process.kill());
      return (await process.printed(/^Listening: (.+)\n/m))[1];
    }
    await started("serve", "agent.ts");
    const hub = await started("hub", "--port", "0");
    const [listed, sent, relayed] = await Promise.all([
      runCli(["agents", url, ...signIn], trusting),
      runCli(["send", "-a", `${url}/tester`, "hi", "--tls-ca", "ca", ...signIn], { cwd }),
      runCli(["send", "-a", `${hub}/agents/127-0-0-1-${broker.port}.tester`, "hi"]),
    ]);
    expect(listed.stdout).toContain(`${url}/tester`);
    for (const { stdout, stderr } of [sent, relayed]) expect(stdout + stderr).toContain("secured");
  });

  test.each([
    [
      "agents nats://eve:s3cret@BROKER",
      4,
      /not let this user publish to a2a.discover.*AUTH_FAILED|AUTH_FAILED.*a2a.discover/s,
    ],
    ["send hi -a nats://eve:s3cret@BROKER/echo", 4, /not let this user publish to a2a.agents.echo/],
    ["send hi -a nats://eve:s3cret-not@BROKER/echo", 4, /AUTH_FAILED/],
    ["send hi -a nats://BROKER/echo", 4, /CREDENTIALS_MISSING.*--nats-creds/s],
    ["hub --port 0 --store memory: --agent nats://eve:s3cret@BROKER/echo", 2, /login in `nats` \(--nats\)/],
  ])("holdfast %s says what the broker wants", async (words, status, message) => {
    const broker = await brokerWith(
      "authorization { users: [{ user: eve, password: s3cret, permissions: { publish: x } }] }",
    );
    const { code, stderr } = await runCli(words.replace("BROKER", `127.0.0.1:${broker.port}`).split(" "));
    expect([code, stderr]).toEqual([status, expect.stringMatching(message)]);
    expect(stderr).not.toContain("s3cret");
  });
});
