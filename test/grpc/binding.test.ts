import { once } from "node:events";
import { promisify } from "node:util";
import { A2AService } from "@a2a-js/sdk/server/grpc";
import { Client, credentials, Metadata, Server, ServerCredentials, status } from "@grpc/grpc-js";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { ConnectionError } from "../../dist/bindings/transport.js";
import { A2AError, ERRORS } from "../../dist/protocol/errors.js";
import { WIRE_LIMITS } from "../../dist/protocol/limits.js";
import { serveEndpoint, transportTo } from "./support.ts";

const plain = { headers: {} };
const task = { id: "t", status: { state: "TASK_STATE_WORKING" } };
const saying = (part) => ({ message: { messageId: "m", role: "ROLE_USER", parts: [part] } });
const echo = () => ({ extensions: [], unary: async (_, request) => request });
const getting = (unary) => () => ({ extensions: [], unary });
const streaming = (events) => (inbound) => ({ extensions: [], stream: () => events(inbound) });
const failing = (error) => getting(() => Promise.reject(error));
const get = (transport, outbound = plain) => transport.unary("getTask", { id: "t" }, outbound);
const follow = (transport, outbound = plain) => transport.stream("subscribeToTask", { id: "t" }, outbound);

function gate() {
  let open: () => void;
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

function sendBytes(address, method, bytes) {
  const client = new Client(address, credentials.createInsecure());
  onTestFinished(() => client.close());
  const same = (value) => value;
  return new Promise((resolve) =>
    client.makeUnaryRequest(`/lf.a2a.v1.A2AService/${method}`, same, same, bytes, resolve),
  );
}

describe("a gRPC call", () => {
  it("carries headers in, and activated extensions out", async () => {
    const { transport, address } = await serveEndpoint((inbound) => ({
      extensions: ["urn:a", "urn:b"],
      unary: async () => ({ ...task, metadata: { host: inbound.header("host"), key: inbound.header("x-key") } }),
    }));
    const onExtensions = vi.fn();
    const reply = await get(transport, { headers: { "x-key": "k" }, onExtensions });
    expect(reply.metadata).toEqual({ host: address, key: "k" });
    expect(onExtensions.mock.calls).toEqual([[["urn:a", "urn:b"]]]);
  });

  it("carries a file of several megabytes both ways", async () => {
    const { transport } = await serveEndpoint(getting(async (_, { message }) => ({ message })));
    const raw = Buffer.alloc(6_000_000, "holdfast").toString("base64");
    const reply = await transport.unary("sendMessage", saying({ raw }), plain);
    expect(reply.message.parts[0].raw === raw).toBe(true);
  });

  it("is refused past the size limit of either side", async () => {
    const small = { ...WIRE_LIMITS, messageBytes: 1000 };
    const answer = getting(async (_, { message }) => ({ message }));
    for (const options of [{ limits: small }, { clientLimits: small }]) {
      const { transport } = await serveEndpoint(answer, options);
      const send = (size) => transport.unary("sendMessage", saying({ text: "x".repeat(size) }), plain);
      await expect(send(1001)).rejects.toMatchObject({ code: "TOO_LARGE" });
      await expect(send(900)).resolves.toHaveProperty("message");
    }
  });

  it("is not read until its caller is admitted", async () => {
    const verdict = gate();
    const { transport, sockets } = await serveEndpoint(async (inbound) => {
      if (inbound.header("authorization")) return getting(async () => task)();
      await verdict.opened;
      throw new A2AError("UNAUTHENTICATED", "Who are you?");
    });
    const stranger = transport.unary("sendMessage", saying({ text: "x".repeat(8_000_000) }), plain);
    for (let round = 0; round < 30; round++) await get(transport, { headers: { authorization: "yes" } });
    expect(sockets[0].bytesRead).toBeLessThan(200_000);
    verdict.open();
    await expect(stranger).rejects.toMatchObject({ code: "UNAUTHENTICATED" });
  });

  it("answers bytes that are not protobuf with INVALID_ARGUMENT", async () => {
    const { address } = await serveEndpoint(echo);
    const error = await sendBytes(address, "SendMessage", Buffer.from([0x12, 0x7f, 0x01]));
    expect(error).toMatchObject({ code: 3, details: "message is cut short" });
  });

  it("answers an unknown method with UNIMPLEMENTED", async () => {
    const { address } = await serveEndpoint(echo);
    expect(await sendBytes(address, "Dance", Buffer.alloc(0))).toMatchObject({ code: 12 });
  });

  it("names a field that protobuf could not carry", async () => {
    const { transport } = await serveEndpoint(echo);
    await expect(transport.unary("sendMessage", saying({ text: 5 }), plain)).rejects.toMatchObject({
      code: "INVALID_PARAMS",
      field: "message.parts[0].text",
    });
  });

  it("does not quote a header that it cannot send", async () => {
    const { transport } = await serveEndpoint(echo);
    const error = await get(transport, { headers: { authorization: "secret\n" } }).catch((thrown) => thrown);
    expect(error.message).toContain("authorization");
    expect(error.message).not.toContain("secret");
  });

  it("throws the reason of its signal, and the agent sees the caller leave", async () => {
    const arrived = gate();
    const left = gate();
    const { transport } = await serveEndpoint((inbound) => ({
      extensions: [],
      async unary() {
        arrived.open();
        await once(inbound.signal, "abort");
        left.open();
        return task;
      },
    }));
    const controller = new AbortController();
    const call = get(transport, { headers: {}, signal: controller.signal });
    await arrived.opened;
    controller.abort(new Error("Enough"));
    await expect(call).rejects.toThrow("Enough");
    await left.opened;
  });

  it("fails while the agent is down, and works as soon as it is back", async () => {
    const answer = getting(async () => task);
    const { transport, port, stop } = await serveEndpoint(answer);
    await stop();
    await expect(get(transport)).rejects.toBeInstanceOf(ConnectionError);
    await serveEndpoint(answer, { port });
    expect(await get(transport)).toEqual(task);
  });

  it("is finished by a server that is closing", async () => {
    const arrived = gate();
    const done = gate();
    const { transport, grpc, sockets } = await serveEndpoint(
      getting(() => {
        arrived.open();
        return done.opened.then(() => task);
      }),
    );
    const call = get(transport);
    await arrived.opened;
    const closed = once(sockets[0], "close");
    grpc.close();
    done.open();
    expect(await call).toEqual(task);
    await closed;
  });
});

describe("an error over gRPC", () => {
  it.each(Object.keys(ERRORS))("arrives whole as %s", async (code) => {
    const extras = { field: "a.b", metadata: { taskId: "t" }, retryAfter: 7, challenge: 'Bearer realm="x"' };
    const { transport } = await serveEndpoint(failing(new A2AError(code, "Größe: 100% 🙂", extras)));
    await expect(get(transport)).rejects.toMatchObject({ code, message: "Größe: 100% 🙂", ...extras });
  });

  it("keeps its code when its text is huge or ill-formed", async () => {
    const text = `\ud800${"€".repeat(100_000)}`;
    const { transport } = await serveEndpoint(failing(new A2AError("TASK_NOT_FOUND", text, { metadata: { text } })));
    const error = await get(transport).catch((thrown) => thrown);
    expect(error.code).toBe("TASK_NOT_FOUND");
    expect(error.message).toMatch(/^\ufffd€{300,400}.?…$/);
  });

  it.each([
    [status.RESOURCE_EXHAUSTED, "RATE_LIMITED"],
    [status.UNAVAILABLE, "UNAVAILABLE"],
    [status.NOT_FOUND, "TASK_NOT_FOUND"],
    [status.UNKNOWN, "INTERNAL"],
  ])("is read from the bare status %i of another server as %s", async (code, expected) => {
    const metadata = new Metadata();
    metadata.set("grpc-status-details-bin", Buffer.from("not protobuf"));
    const server = new Server();
    server.addService(
      { getTask: A2AService.getTask },
      { getTask: (_, done) => done({ code, details: "No", metadata }) },
    );
    const port = await promisify(server.bindAsync.bind(server))("127.0.0.1:0", ServerCredentials.createInsecure());
    onTestFinished(() => server.forceShutdown());
    const transport = transportTo(port);
    await expect(get(transport)).rejects.toMatchObject({ code: expected, message: "No" });
  });

  it("is masked when it is not one of the protocol", async () => {
    const { transport } = await serveEndpoint(failing(new Error("password")));
    await expect(get(transport)).rejects.toMatchObject({ code: "INTERNAL", message: "Masked" });
  });
});

describe("a gRPC stream", () => {
  it("gives every event before the error that ends it", async () => {
    const { transport } = await serveEndpoint(
      streaming(async function* () {
        for (let n = 0; n < 500; n++) yield { task: { ...task, id: `t${n}` } };
        throw new A2AError("UNAVAILABLE", "Draining");
      }),
    );
    const ids = [];
    const reading = async () => {
      for await (const batch of follow(transport)) ids.push(...batch.map((event) => event.task.id));
    };
    await expect(reading()).rejects.toMatchObject({ code: "UNAVAILABLE", message: "Draining" });
    expect(ids).toEqual(Array.from({ length: 500 }, (_, n) => `t${n}`));
  });

  it("waits for a slow reader, and ends when the reader leaves", async () => {
    const ended = gate();
    let produced = 0;
    const { transport } = await serveEndpoint(() => ({
      extensions: [],
      unary: async () => task,
      async *stream() {
        try {
          for (; produced < 5000; produced++) yield saying({ text: "x".repeat(10_000) });
        } finally {
          ended.open();
        }
      },
    }));
    for await (const _ of follow(transport)) {
      for (let round = 0; round < 50; round++) await get(transport);
      break;
    }
    await ended.opened;
    expect(produced).toBeLessThan(50);
  });

  it("is a ConnectionError when it is cut, and the agent sees the caller leave", async () => {
    const left = gate();
    const { transport, sockets } = await serveEndpoint(
      streaming(async function* ({ signal }) {
        yield { task };
        await once(signal, "abort");
        left.open();
      }),
    );
    const events = follow(transport);
    await events.next();
    sockets[0].destroy();
    await expect(events.next()).rejects.toBeInstanceOf(ConnectionError);
    await left.opened;
  });
});
