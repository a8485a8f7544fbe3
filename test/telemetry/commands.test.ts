import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { makeFolder } from "../support/folder.ts";
import { runCli, startCli } from "../support/process.ts";
import { echo, eventually, served } from "../support/served.ts";
import { startCollector } from "./collector.ts";

const ECHO = 'export default { name: "echo", description: "Repeats", run: (task) => task.text };';

function folderWith(files) {
  const { path, remove } = makeFolder(files);
  onTestFinished(remove);
  return path;
}

async function running(args: string[], env = {}, cwd = folderWith({ "echo.mjs": ECHO })) {
  const process = startCli([...args, "--port", "0"], { env, cwd });
  onTestFinished(async () => void (await process.kill("SIGTERM")));
  const [, url] = await process.printed(/^Listening: (.+)\n/m);
  return { ...process, url, cwd };
}

async function scrape(process) {
  const [, url] = await process.printed(/^Metrics: (http:\/\/127\.0\.0\.1:\d+\/metrics)\n/m, "stderr");
  return (await fetch(url)).text();
}

test.each(["serve", "dev"])("%s and send export what they have as they exit", async (command) => {
  const collector = await startCollector();
  const env = { ...collector.env, OTEL_BSP_SCHEDULE_DELAY: "600000" };
  const server = await running([command, "echo.mjs"], env);
  const traceId = "7".repeat(32);
  const mine = { OTEL_SERVICE_NAME: "mine", TRACEPARENT: `00-${traceId}-${"1".repeat(16)}-01` };
  await runCli(["send", "-a", server.url, "hi"], { env: { ...env, ...mine } });
  await server.kill("SIGTERM");
  const spans = collector.spans();
  expect(spans.map(({ label }) => label)).toEqual(expect.arrayContaining(["echo: task echo", "mine: holdfast send"]));
  expect(new Set(spans.map(({ traceId }) => traceId))).toEqual(new Set([traceId]));
  const metrics = collector.posts.flatMap(({ path, body }) => (path === "/v1/metrics" ? body : [])).join();
  for (const side of ["client", "server"]) expect(metrics).toContain(`a2a.${side}.operation.duration`);
});

test("the default protocol is protobuf, and the standard headers go along", async () => {
  const { url, posts } = await startCollector();
  const env = { OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `${url}/spans`, OTEL_EXPORTER_OTLP_HEADERS: "x-key=1" };
  await runCli(["send", "-a", (await served(echo)).url, "hi"], { env });
  expect(posts).toMatchObject([
    { path: "/spans", headers: { "content-type": "application/x-protobuf", "x-key": "1" } },
  ]);
});

test.each([
  [{ OTEL_SDK_DISABLED: "TRUE" }, /^$/],
  [{ OTEL_TRACES_EXPORTER: "none", OTEL_METRICS_EXPORTER: "none" }, /^$/],
  [{ OTEL_EXPORTER_OTLP_PROTOCOL: "grpc" }, /^Warning: .* not grpc\.\n$/],
  [{ OTEL_TRACES_EXPORTER: "zipkin", OTEL_METRICS_EXPORTER: "none" }, /^Warning: OTEL_TRACES_EXPORTER .*\n$/],
])("with %j nothing is exported, and the command works", async (settings, warning) => {
  const { env, posts } = await startCollector();
  const ended = await runCli(["send", "-a", (await served(echo)).url, "hi"], { env: { ...env, ...settings } });
  expect(ended).toMatchObject({ code: 0, stderr: expect.stringMatching(warning) });
  expect(posts).toEqual([]);
});

test("a collector that never answers neither fails a command nor holds it", async () => {
  const { env } = await startCollector({ answers: false });
  const ended = await runCli(["send", "-a", (await served(echo)).url, "hi"], { env });
  expect(ended).toMatchObject({ code: 0, stderr: expect.stringContaining("did not take it within 3 seconds") });
});

test.each([
  [["serve", "echo.mjs", "--metrics-port", "0"], {}],
  [["dev", "echo.mjs", "--metrics-port", "0"], {}],
  [["serve", "echo.mjs"], { OTEL_METRICS_EXPORTER: "prometheus", OTEL_EXPORTER_PROMETHEUS_PORT: "0" }],
])("%j with %j serves Prometheus metrics on loopback", async (args, env) => {
  const server = await running(args, env);
  await runCli(["send", "-a", server.url, "hi"]);
  const text = await scrape(server);
  expect(text).toMatch(/^holdfast_tasks_ended_total\{.*a2a_task_state="TASK_STATE_COMPLETED".*\} 1$/m);
  for (const name of ["tasks_open", "queue_depth", "recoveries_total", "webhooks_backlog"])
    expect(text).toMatch(new RegExp(`^holdfast_${name}\\{gen_ai_agent_name="echo".*\\} 0$`, "m"));
  expect((await fetch(`${server.url}/metrics`)).status).toBe(404);
});

test("a port for metrics that is taken is a usage error", async () => {
  const { port } = new URL((await startCollector()).url);
  const cwd = folderWith({ "echo.mjs": ECHO });
  const ended = await runCli(["serve", "echo.mjs", "--port", "0", "--metrics-port", port], { cwd });
  expect(ended).toMatchObject({ code: 2, stderr: expect.stringContaining("Choose another --metrics-port") });
});

test("an SDK that an agent's file registers is left to do the work", async () => {
  const { env, spans } = await startCollector();
  const own = `import { createRequire } from "node:module";
    const require = createRequire(${JSON.stringify(import.meta.url)});
    const { BasicTracerProvider, ConsoleSpanExporter, SimpleSpanProcessor } = require("@opentelemetry/sdk-trace-base");
    const spanProcessors = [new SimpleSpanProcessor(new ConsoleSpanExporter())];
    require("@opentelemetry/api").trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors }));
    ${ECHO}`;
  const server = await running(["serve", "own.mjs"], env, folderWith({ "own.mjs": own }));
  await runCli(["send", "-a", server.url, "hi"]);
  expect((await server.kill("SIGTERM")).stdout).toContain("task echo");
  expect(spans()).toEqual([]);
});

test("unused, only the API of OpenTelemetry is loaded", async () => {
  const spy = `import { createRequire } from "node:module";
    const loaded = () => Object.keys(createRequire(import.meta.url).cache).filter((path) => /@opentelemetry.(?!api.build)/.test(path));
    export default { name: "spy", description: "Tells", run: () => \`loaded \${loaded().length}\` };`;
  const cwd = folderWith({ "spy.mjs": spy });
  const loaded = async (...flags) =>
    (await runCli(["send", "-a", (await running(["serve", "spy.mjs", ...flags], {}, cwd)).url, "hi"])).stdout;
  expect(await loaded()).toContain("loaded 0");
  expect(await loaded("--metrics-port", "0")).toMatch(/loaded [1-9]/);
});

test("one trace crosses a client, a hub and two agents, a crash and a webhook", { timeout: 90_000 }, async () => {
  const collector = await startCollector();
  const { env } = collector;
  const supplier = await running(["serve", "echo.mjs"], env);
  const cwd = folderWith({
    "hub.mjs": 'export default { breaker: false, webhookHosts: ["127.0.0.1"] };',
    "buyer.mjs": `export default {
      name: "buyer", description: "Buys", durable: true,
      async run(task) {
        await task.step("quote", () => 1);
        await task.step("order", () => process.env.STALL && (console.log("stalled"), new Promise(() => {})));
        await task.call(${JSON.stringify(supplier.url)}, "deliver");
      },
    };`,
  });
  const serveBuyer = ["serve", "buyer.mjs", "--lease", "1s", "--store", `sqlite:${join(cwd, "buyer.db")}`];
  const buyer = await running([...serveBuyer, "--allow-host", "127.0.0.1"], { ...env, STALL: "1" }, cwd);
  const hubFlags = ["--agent", buyer.url, "--allow-host", "127.0.0.1", "--metrics-port", "0"];
  const hub = await running(["hub", "hub.mjs", ...hubFlags], env, cwd);
  const labels = () => collector.spans().map(({ label }) => label);

  const hook = `${collector.url}/hook`;
  await runCli(["send", "-a", `${hub.url}/agents/buyer`, "--async", "--webhook", hook, "buy"], { env });
  await buyer.printed(/stalled/);
  await eventually(() => expect(labels()).toContain("buyer: step quote"));
  await buyer.kill();
  const again = startCli(
    [...serveBuyer, "--allow-host", "127.0.0.1", "--port", new URL(buyer.url).port, "--metrics-port", "0"],
    { env, cwd },
  );
  onTestFinished(async () => void (await again.kill()));
  const hooked = () => collector.posts.filter(({ path }) => path === "/hook");
  await eventually(() => expect(hooked().at(-1)?.body).toContain("TASK_STATE_COMPLETED"));
  expect(await scrape(again)).toMatch(/^holdfast_recoveries_total\{.*"resumed".*\} 1$/m);
  expect(await scrape(hub)).toMatch(/^holdfast_tasks_ended_total\{.*TASK_STATE_COMPLETED.*\} 1$/m);
  await Promise.all([hub, again, supplier].map((each) => each.kill("SIGTERM")));

  const spans = collector.spans();
  const byId = new Map(spans.map((span) => [span.spanId, span]));
  const ancestry = (span) => (span ? [...ancestry(byId.get(span.parentSpanId)), span.label] : []);
  const toHub = ["holdfast: holdfast send", "holdfast: SendMessage", "holdfast-hub: SendMessage"];
  expect(new Set(spans.map(({ traceId }) => traceId)).size).toBe(1);
  expect(ancestry(spans.find(({ label }) => label === "echo: task echo"))).toEqual([
    ...toHub,
    "holdfast-hub: SendMessage",
    "buyer: SendMessage",
    "buyer: task buyer",
    "buyer: call",
    "buyer: SendStreamingMessage",
    "echo: SendStreamingMessage",
    "echo: task echo",
  ]);
  expect(labels().filter((label) => label.includes("step"))).toEqual(["buyer: step quote", "buyer: step order"]);
  const [, , spanId] = hooked().at(-1).headers.traceparent.split("-");
  expect(ancestry(byId.get(spanId))).toEqual([...toHub, "holdfast-hub: webhook"]);
});
