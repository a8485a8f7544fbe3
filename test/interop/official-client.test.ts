import { defineAgent, serve } from "holdfast-a2a";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { connectOfficial, officialClient } from "../support/official-client.ts";
import { agent, basics, options } from "./agent.ts";
import { BINDINGS, collect, EXTENSION, interoperates, saying } from "./contract.ts";

describe.each(BINDINGS)("the official client, calling our server over %s", (binding) => {
  let server: Awaited<ReturnType<typeof serve>>;
  let client: Awaited<ReturnType<typeof connectOfficial>>;

  beforeAll(async () => {
    server = await serve(agent, options);
    client = await connectOfficial(server.url, { binding, headers: { authorization: "Bearer open-sesame" } });
  });
  afterAll(() => server.close());

  interoperates(
    () => client,
    (error) => error.reason ?? error,
  );

  it("carries a file of more than a megabyte", async () => {
    const parts = [{ raw: Buffer.alloc(1_500_000, "pdf").toString("base64"), mediaType: "application/pdf" }];
    const { task } = await client.sendMessage(saying("", { parts }));
    expect(task.artifacts[0].parts[0].raw === parts[0].raw).toBe(true);
  });

  it("is told which field of a message is wrong", async () => {
    await expect(client.sendMessage(saying("", { parts: [] }))).rejects.toMatchObject({
      reason: "INVALID_PARAMS",
      message: expect.stringContaining("message.parts"),
    });
  });

  it("is refused without a token, streaming or not", async () => {
    const stranger = await connectOfficial(server.url, { binding });
    await expect(stranger.sendMessage(saying("hello"))).rejects.toThrow(/credential|authenticat/i);
    await expect(collect(stranger.sendStreamingMessage(saying("hello")))).rejects.toThrow(/credential|authenticat/i);
  });

  it("is refused a version that the server does not speak", async () => {
    const { transport } = await officialClient(server.url, binding);
    const serviceParameters = { authorization: "Bearer open-sesame", "A2A-Version": "9.9" };
    await expect(transport.getTask({ tenant: "", id: "t" }, { serviceParameters })).rejects.toMatchObject({
      reason: "VERSION_NOT_SUPPORTED",
    });
  });

  it("is refused without a required extension", async () => {
    const strict = await serve(defineAgent({ ...basics, extensions: [{ uri: EXTENSION, required: true }] }), options);
    onTestFinished(() => strict.close());
    const other = await connectOfficial(strict.url, { binding });
    await expect(other.sendMessage(saying("hello"))).rejects.toMatchObject({ reason: "EXTENSION_SUPPORT_REQUIRED" });
    expect(await other.sendMessage(saying("hello"), { extensions: [EXTENSION] })).toHaveProperty("task");
  });
});
