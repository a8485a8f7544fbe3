/** The official 0.3 client against our server. What is expected is written in 0.3's own shapes. */
import { randomUUID } from "node:crypto";
import * as sdk from "a2a-sdk-03/client";
import { GrpcTransportFactory } from "a2a-sdk-03/client/grpc";
import { serve } from "holdfast-a2a";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { eventually } from "../support/served.ts";
import { agent, options } from "./agent.ts";
import { BINDINGS, collect, SECRET_SKILL, webhookReceiver } from "./contract.ts";

const saying = (text, fields = {}, configuration = undefined) => ({
  message: { kind: "message", messageId: randomUUID(), role: "user", parts: [{ kind: "text", text }], ...fields },
  configuration,
});
const known = { serviceParameters: { authorization: "Bearer open-sesame" } };

describe.each(BINDINGS)("the official 0.3 client, calling our server over %s", (binding) => {
  let server: Awaited<ReturnType<typeof serve>>;
  let client: sdk.Client;
  const send = (...what) => client.sendMessage(saying(...what), known);

  beforeAll(async () => {
    server = await serve(agent, options);
    const all = [new sdk.JsonRpcTransportFactory(), new sdk.RestTransportFactory(), new GrpcTransportFactory()];
    const transports = all.filter((transport) => transport.protocolName === binding);
    client = await new sdk.ClientFactory({ transports }).createFromUrl(server.url);
  });
  afterAll(() => server.close());

  it("sends every kind of part, and gets them back", async () => {
    const parts = [
      { kind: "text", text: "Grüße 🙂" },
      { kind: "file", file: { bytes: "AAEC/v8=", mimeType: "application/pdf" } },
      { kind: "file", file: { uri: "urn:example:b.pdf", mimeType: "application/pdf" } },
      { kind: "data", data: { count: 42, list: [1.5, false, {}] } },
    ];
    const task = await send("", { parts });
    expect(task).toMatchObject({ kind: "task", status: { state: "completed" }, history: [{ role: "user" }] });
    expect(task.artifacts[0].parts).toEqual(parts);
  });

  it("gets a bare Message, streamed or not", async () => {
    const answer = { kind: "message", role: "agent", parts: [{ kind: "text", text: "Hello" }] };
    expect(await send("reply")).toMatchObject(answer);
    expect(await collect(client.sendMessageStream(saying("reply"), known))).toMatchObject([answer]);
  });

  it("answers a question, and reads as much history as it asks for", async () => {
    const { id, status } = await send("ask");
    expect(status).toMatchObject({ state: "input-required", message: { parts: [{ text: "Which?" }] } });
    expect(await send("blue", { taskId: id })).toMatchObject({ id, status: { state: "completed" } });
    expect((await client.getTask({ id }, known)).history).toHaveLength(3);
    expect((await client.getTask({ id, historyLength: 1 }, known)).history).toMatchObject([
      { parts: [{ text: "blue" }] },
    ]);
  });

  it.each([
    ["chunks", "completed"],
    ["ask", "input-required"],
    ["fail", "failed"],
  ])("streams %s, and only its last event is final", async (text, state) => {
    const events = await collect(client.sendMessageStream(saying(text), known));
    expect(events[0].kind).toBe("task");
    expect(events.filter((event) => event.final)).toEqual([events.at(-1)]);
    expect(events.at(-1).status.state).toBe(state);
    const chunks = events.flatMap((event) => event.artifact?.parts ?? []);
    expect(chunks.map((part) => part.text).join("")).toBe(text === "chunks" ? "abc" : "");
  });

  it("starts a task without waiting, follows it and cancels it", async () => {
    const { id } = await send("hold", {}, { blocking: false });
    const events = client.resubscribeTask({ id }, known);
    expect((await events.next()).value).toMatchObject({ kind: "task", id });
    const rest = collect(events);
    expect((await client.cancelTask({ id }, known)).status.state).toBe("canceled");
    expect((await rest).at(-1)).toMatchObject({ final: true, status: { state: "canceled" } });
  });

  it("sets, gets, lists and deletes a webhook", async () => {
    const { url } = await webhookReceiver();
    const { id } = await send("ask");
    const authentication = { schemes: ["Bearer"], credentials: "secret" };
    const webhook = { taskId: id, pushNotificationConfig: { id: "hook", url, authentication } };
    const named = { id, pushNotificationConfigId: "hook" };
    expect(await client.setTaskPushNotificationConfig(webhook, known)).toEqual(webhook);
    expect(await client.getTaskPushNotificationConfig(named, known)).toEqual(webhook);
    expect(await client.listTaskPushNotificationConfig({ id }, known)).toEqual([webhook]);
    await client.deleteTaskPushNotificationConfig(named, known);
    expect(await client.listTaskPushNotificationConfig({ id }, known)).toEqual([]);
  });

  it("is posted the whole Task at its end", async () => {
    const { url, calls } = await webhookReceiver();
    const { id } = await send("hello", {}, { pushNotificationConfig: { url, token: "mine" } });
    await eventually(() => expect(calls.at(-1)?.event.status.state).toBe("completed"));
    expect(calls.map(({ event }) => [event.kind, event.id])).toEqual(calls.map(() => ["task", id]));
    expect(calls.at(-1)).toMatchObject({
      headers: { "content-type": "application/json", "x-a2a-notification-token": "mine" },
      event: { artifacts: [{ parts: [{ kind: "text", text: "hello" }] }] },
    });
  });

  it("gets the extended card", async () => {
    const card = await client.getAgentCard(known);
    expect(card).toMatchObject({ url: server.url, securitySchemes: { bearer: { type: "http" } } });
    expect(card.skills.at(-1)).toMatchObject(SECRET_SKILL);
  });

  it("gets each error as its own", async () => {
    const id = randomUUID();
    await expect(client.getTask({ id }, known)).rejects.toBeInstanceOf(sdk.TaskNotFoundError);
    await expect(collect(client.resubscribeTask({ id }, known))).rejects.toThrow("was not found");
    const finished = await send("hello");
    await expect(client.cancelTask({ id: finished.id }, known)).rejects.toBeInstanceOf(sdk.TaskNotCancelableError);
    await expect(client.sendMessage(saying("hello"))).rejects.toThrow(/credential|authenticat/i);
  });
});
