import { Server } from "node:net";
import { checkAgent } from "holdfast-a2a/conformance";
import { mcpSkills } from "holdfast-a2a/mcp";
import { expect, onTestFinished, test, vi } from "vitest";
import { openChat } from "../console/chat-page.ts";
import { opened, visit } from "../console/server-support.ts";
import { describeWithNats } from "../support/nats.ts";
import { CLI, runCli } from "../support/process.ts";
import { echo, served } from "../support/served.ts";
import { brokerWith } from "./support.ts";

const NATS = "urn:holdfast:nats";

async function behindLogin() {
  const broker = await brokerWith("authorization { user: ada, password: s3cret }");
  const nats = broker.url.replace("//", "//ada:s3cret@");
  await broker.serve(echo, { nats });
  return `${nats}/echo`;
}

describeWithNats("The tools, with an agent on a broker", () => {
  test("the conformance check signs in to the broker, and passes", async () => {
    const report = await checkAgent(await behindLogin());
    expect(report.results.filter(({ outcome }) => outcome === "failed")).toEqual([]);
    expect(report).toMatchObject({ verdict: "passed", shortfalls: [] });
    expect(JSON.stringify(report)).not.toContain("s3cret");
  });

  test("--transport nats checks the broker's interface of an agent that has a port too", async () => {
    const { url } = await (await brokerWith()).serve(echo, { port: 0 });
    const { stdout } = await runCli(["conformance", "-a", url, "--transport", "nats", "-o", "json"]);
    const { results, verdict } = JSON.parse(stdout);
    expect(new Set(results.map(({ target }) => target.split(" ")[0]))).toEqual(new Set(["card", NATS]));
    expect(verdict).toBe("passed");
  });

  test("holdfast mcp takes --transport nats", async () => {
    const broker = await brokerWith();
    const { url } = await broker.serve(echo, { port: 0 });
    const { heard } = await broker.listen("_INBOX.a2a.>");
    const skills = await mcpSkills({ command: process.execPath, args: [CLI, "mcp", "-a", url, "--transport", "nats"] });
    onTestFinished(skills.close);
    const front = await (await served({ name: "front", description: "Passes on", skills })).client();
    await front.send({ data: { text: "by the broker" } }, { metadata: { skillId: "echo" } });
    expect(heard.map((message) => message.string()).join()).toContain("by the broker");
  });

  test("the console offers NATS, and nothing else for an agent that was found on the broker", async (context) => {
    const broker = await brokerWith();
    const { url } = await broker.serve(echo, { port: 0 });
    const { page, say, reply, goTo } = await openChat(context, url);
    await page.getByLabel("Binding and version").selectOption("NATS 1.0");
    await say("by the broker");
    await reply.getByText("by the broker").waitFor();
    await goTo("Wire");
    await page.getByRole("navigation", { name: "Requests" }).getByText("NATS 1.0").waitFor();

    const chooser = (await openChat(context, `${broker.url}/echo`)).page.getByLabel("Binding and version");
    await chooser.selectOption("NATS 1.0");
    expect(await chooser.getByRole("option").allTextContents()).toEqual(["Any interface", "NATS 1.0"]);
  }, 60_000);

  test("with ACP, a port is opened for it and the broker still answers", async () => {
    const broker = await brokerWith();
    // No port may be asked for, and the usual one may be taken.
    const { listen } = Server.prototype;
    const spy = vi.spyOn(Server.prototype, "listen").mockImplementation(function (...given) {
      return listen.call(
        this,
        0,
        "127.0.0.1",
        given.find((each) => typeof each === "function"),
      );
    });
    const { url } = await broker.serve(echo, { acp: true }).finally(() => spy.mockRestore());
    expect((await (await fetch(`${url}/acp/agents`)).json()).agents).toMatchObject([{ name: "echo" }]);
    expect((await (await broker.client("echo")).send("hi")).status.state).toBe("TASK_STATE_COMPLETED");
  });

  test("the console signs in to a broker, but only for a visitor who has its key", async () => {
    const page = await opened([{ url: await behindLogin() }]);
    expect((await page.send("hi")).task.status.state).toBe("TASK_STATE_COMPLETED");
    expect(JSON.stringify([await page.wire(), await page.ask("overview")])).not.toContain("s3cret");
    await expect((await visit(new URL(page.url).origin)).send("hi")).rejects.toThrow(/credentials/);
  });

  test("the console records a call through the broker of an agent found over HTTP, and sends it again", async () => {
    const { url } = await (await brokerWith()).serve(echo, { port: 0 });
    const page = await opened([{ url, connect: { binding: NATS } }]);
    await page.send("hi");
    const [exchange] = await page.wire();
    expect(exchange.request.url).toMatch(/^nats:/);
    expect(exchange).toMatchObject({ binding: "NATS", events: [{ violations: [] }] });
    expect(JSON.stringify(exchange)).not.toContain("curl");
    expect(JSON.stringify(await page.ask("resend", { id: exchange.id }))).toContain("TASK_STATE_COMPLETED");
  });
});
