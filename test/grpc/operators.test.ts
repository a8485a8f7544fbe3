/** What operators expect of a gRPC server: health checks, reflection and deadlines. */
import { once } from "node:events";
import { createServer } from "node:http2";
import { promisify } from "node:util";
import * as official from "@a2a-js/sdk";
import { A2AService } from "@a2a-js/sdk/server/grpc";
import { Metadata, status } from "@grpc/grpc-js";
import { service as Health } from "grpc-health-check";
import { bearer, connect as connectToAgent } from "holdfast-a2a";
import { serveHub } from "holdfast-a2a/hub";
import protobuf from "protobufjs";
import descriptor from "protobufjs/ext/descriptor.js";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { asBytes, pathOf } from "../../dist/bindings/grpc/service.js";
import { statusOf } from "../../dist/bindings/grpc/status.js";
import { toProtobuf } from "../../dist/bindings/grpc/to-protobuf.js";
import { A2AError } from "../../dist/protocol/errors.js";
import { OPERATIONS } from "../../dist/protocol/operations.js";
import { memoryStore } from "../../dist/store/memory.js";
import { card, task } from "../fuzz/seeds.ts";
import { echo, eventually, gate, served } from "../support/served.ts";
import { clientOf, listening, sessionTo } from "./support.ts";

const clientFor = ({ url }) => clientOf(new URL(url).host);
const locked = { ...echo, auth: bearer((token) => (token === "secret" ? { id: "ann" } : undefined)) };

describe("grpc.health.v1", () => {
  async function check(server, service = "") {
    const client = clientFor(server);
    const { path, requestSerialize, responseDeserialize } = Health.Check;
    const call = promisify(client.makeUnaryRequest.bind(client));
    return (await call(path, requestSerialize, responseDeserialize, { service })).status;
  }

  function watch(server) {
    const { path, requestSerialize, responseDeserialize } = Health.Watch;
    const call = clientFor(server).makeServerStreamRequest(path, requestSerialize, responseDeserialize, {
      service: "",
    });
    const seen = [];
    call.on("data", (reply) => seen.push(reply.status));
    return { seen, ended: once(call, "error") };
  }

  it("answers without credentials, for the server and for each service", async () => {
    const server = await served(locked);
    for (const name of ["", "lf.a2a.v1.A2AService", "a2a.v1.A2AService"])
      expect(await check(server, name)).toBe("SERVING");
    await expect(check(server, "other")).rejects.toMatchObject({ code: status.NOT_FOUND });
  });

  it("answers on a hub", async () => {
    const hub = await serveHub({ port: 0, store: "memory:" });
    onTestFinished(() => hub.close());
    expect(await check(hub)).toBe("SERVING");
  });

  it("follows the store", async () => {
    const store = memoryStore();
    let isDown = false;
    const setting = (key) => (isDown ? Promise.reject(new Error("Down")) : store.setting(key));
    const failing = new Proxy(store, {
      get: (_, name) => (name === "setting" ? setting : (store[name]?.bind?.(store) ?? store[name])),
    });
    const server = await served(echo, { store: failing });
    const { seen } = watch(server);
    await eventually(() => expect(seen).toEqual(["SERVING"]));
    isDown = true;
    expect(await check(server)).toBe("NOT_SERVING");
    isDown = false;
    await eventually(() => expect(seen).toEqual(["SERVING", "NOT_SERVING", "SERVING"]));
  });

  it("says NOT_SERVING while tasks drain, and ends its watchers at the close", async () => {
    const [started, answer] = [gate(), gate()];
    const server = await served({ ...echo, run: () => started.open() ?? answer.opened }, { drain: "20s" });
    const reply = (await server.client()).send("hi");
    const { seen, ended } = watch(server);
    await started.opened;
    await eventually(() => expect(seen).toEqual(["SERVING"]));
    const closed = server.close();
    expect(await check(server)).toBe("NOT_SERVING");
    answer.open("done");
    await Promise.all([reply, closed]);
    expect([seen, (await ended)[0].details]).toEqual([["SERVING", "NOT_SERVING"], "The server is closing"]);
  });

  it("answers a probe while other callers never finish their requests", async () => {
    const server = await served(echo);
    const session = sessionTo(server.url);
    const headers = { ":method": "POST", ":path": Health.Check.path, "content-type": "application/grpc" };
    const slow = Array.from({ length: 5 }, () => session.request(headers).on("error", () => {}));
    await once(slow[4], "response");
    expect(await check(server)).toBe("SERVING");
  });
});

describe.each(["v1", "v1alpha"])("reflection %s", (version) => {
  const { root } = protobuf.parse(`syntax = "proto3";
    message Question { string file_containing_symbol = 4; string list_services = 7; }
    message Answer { Files files = 4; Services services = 6; }
    message Files { repeated bytes file = 1; }
    message Services { repeated Service service = 1; }
    message Service { string name = 1; }
    message Status { repeated Detail details = 3; }
    message Detail { string type = 1; bytes value = 2; }`);

  async function ask(server, question, token?) {
    const metadata = new Metadata();
    if (token) metadata.set("authorization", `Bearer ${token}`);
    const path = `/grpc.reflection.${version}.ServerReflection/ServerReflectionInfo`;
    const call = clientFor(server).makeBidiStreamRequest(path, asBytes, asBytes, metadata);
    call.end(Buffer.from(root.lookupType("Question").encode(question).finish()));
    const [answer] = await call.toArray();
    return root.lookupType("Answer").decode(answer);
  }

  it("lists the services to a caller that may call the agent", async () => {
    const server = await served(locked);
    await expect(ask(server, { listServices: "*" })).rejects.toMatchObject({ code: status.UNAUTHENTICATED });
    const { services } = await ask(server, { listServices: "*" }, "secret");
    expect(services.service.map(({ name }) => name)).toEqual(["lf.a2a.v1.A2AService", "grpc.health.v1.Health"]);
  });

  it("describes the details of an error", async () => {
    const { files } = await ask(await served(echo), { fileContainingSymbol: "google.rpc.ErrorInfo" });
    const file = files.file.map((bytes) => descriptor.FileDescriptorProto.decode(bytes));
    const described = protobuf.Root.fromDescriptor({ file }).resolveAll();
    const { metadata } = statusOf(new A2AError("INVALID_PARAMS", "is wrong", { field: "id", retryAfter: 3 }));
    const { details } = root.lookupType("Status").decode(metadata.get("grpc-status-details-bin")[0]);
    expect(
      details.map(({ type, value }) => described.lookupType(type.split("/")[1]).decode(value).toJSON()),
    ).toMatchObject([
      { reason: "INVALID_PARAMS" },
      { fieldViolations: [{ field: "id", description: "is wrong" }] },
      { retryDelay: { seconds: "3" } },
    ]);
  });

  it("describes A2A under the official SDK's names, well enough to carry a task and a card", async () => {
    const { files } = await ask(await served(echo), { fileContainingSymbol: "lf.a2a.v1.A2AService" });
    const file = files.file.map((bytes) => descriptor.FileDescriptorProto.decode(bytes));
    const described = protobuf.Root.fromDescriptor({ file }).resolveAll();
    const [{ messageType, service }] = file;
    expect(messageType.map(({ name }) => name).filter((name) => !(name in official))).toEqual([]);
    expect(service[0].method.map(({ name }) => `/lf.a2a.v1.A2AService/${name}`).sort()).toEqual(
      Object.values(A2AService)
        .map(({ path }) => path)
        .sort(),
    );
    for (const [operation, name, value] of [
      ["getTask", "Task", task],
      ["getExtendedAgentCard", "AgentCard", card],
    ]) {
      const bytes = toProtobuf(OPERATIONS[operation].response, value);
      const type = described.lookupType(`lf.a2a.v1.${name}`);
      const again = Buffer.from(type.encode(type.decode(bytes)).finish());
      const read = A2AService[operation].responseDeserialize;
      expect(read(again)).toEqual(read(bytes));
    }
  });
});

describe("a connection that callers share, as behind a proxy", () => {
  const byToken = { ...echo, auth: bearer((id) => ({ id })) };

  it.each([
    ["an agent", () => served(byToken)],
    ["several agents", () => served([byToken, { ...byToken, name: "other" }])],
  ])("to %s answers one caller, and a probe, while another's requests stall", async (_, start) => {
    const session = sessionTo((await start()).url);
    const begin = (path, token) =>
      session
        .request({
          ":method": "POST",
          ":path": path,
          "content-type": "application/grpc",
          authorization: `Bearer ${token}`,
        })
        .on("error", () => {});
    const answerTo = (path, token) => once(begin(path, token).end(Buffer.alloc(5)), "response");
    const onCutOff = vi.fn();
    for (let count = 0; count < 20; count++) begin(pathOf("getTask"), "ann").on("response", onCutOff);
    await once(session, "remoteSettings");
    await promisify(session.ping.bind(session))();
    await answerTo(pathOf("getTask"), "bob");
    await answerTo(Health.Check.path, "");
    expect(onCutOff).not.toHaveBeenCalled();
  });
});

describe("a client's timeout", () => {
  async function silentAgent() {
    const timeouts = [];
    const server = createServer().on("stream", (stream, headers) => {
      stream.on("error", () => {});
      timeouts.push(headers["grpc-timeout"]);
      if (!headers["grpc-timeout"])
        stream.respond({ "content-type": "application/grpc", "grpc-status": "5" }, { endStream: true });
    });
    const url = `http://127.0.0.1:${await listening(server)}`;
    const supportedInterfaces = [{ url, protocolBinding: "GRPC", protocolVersion: "1.0" }];
    const { securitySchemes, securityRequirements, signatures, ...open } = card;
    const client = await connectToAgent({ ...open, capabilities: { streaming: true }, supportedInterfaces });
    onTestFinished(() => client.close());
    await expect(client.getTask({ id: "t" })).rejects.toMatchObject({ code: "TASK_NOT_FOUND" });
    return { client, timeouts };
  }

  it.each([
    ["a call", (client, options) => client.getTask({ id: "t" }, options)],
    ["a send", (client, options) => client.send("hi", options)],
    ["a stream", (client, options) => client.stream("hi", options).next()],
  ])("is the deadline of %s on the wire, and a DeadlineError for the caller", async (_, call) => {
    const { client, timeouts } = await silentAgent();
    await expect(call(client, { timeout: 500 })).rejects.toMatchObject({ name: "DeadlineError" });
    expect(timeouts).toEqual([undefined, expect.stringMatching(/^(500|[1-4]?\d?\d)m$/)]);
  });
});
