import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { agentSource, folderWith } from "../cli/support.ts";
import { describeWithNats } from "../support/nats.ts";
import { runCli, serveCli, start, startCli } from "../support/process.ts";
import { echo } from "../support/served.ts";
import { brokerWith } from "./support.ts";

const cwd = fileURLToPath(new URL("../..", import.meta.url));

const evaluate = (code: string) => start(process.execPath, ["--input-type=module", "-e", code], { cwd }).ended;

describeWithNats("NATS in a process of its own", () => {
  test("a client that is never closed waits for its answer, and then lets the process end", async () => {
    const broker = await brokerWith();
    await broker.serve(echo);
    const ended = await evaluate(`
      const { connect, textOf } = await import("holdfast-a2a");
      console.log(textOf(await (await connect("${broker.url}/echo")).send("hi")));`);
    expect(ended).toMatchObject({ code: 0, stdout: "hi\n" });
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
});
