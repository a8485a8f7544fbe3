/** Compressed requests, which the server inflates itself, one at a time. */
import { fork } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { promisify } from "node:util";
import { deflateSync, gzipSync } from "node:zlib";
import { compressionAlgorithms, status } from "@grpc/grpc-js";
import { service as Health } from "grpc-health-check";
import { describe, expect, it, onTestFinished } from "vitest";
import { asBytes, pathOf } from "../../dist/bindings/grpc/service.js";
import { toProtobuf } from "../../dist/bindings/grpc/to-protobuf.js";
import { OPERATIONS } from "../../dist/protocol/operations.js";
import { clientOf, serveEndpoint, sessionTo } from "./support.ts";

const REFLECTION = "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo";
const LIST_SERVICES = Buffer.from([0x3a, 1, 0x2a]);
const { request: Request, response: Task } = OPERATIONS.getTask;
const taskOf = (id) => ({ id, status: { state: "TASK_STATE_WORKING" } });
const echo = () => ({ extensions: [], unary: async (_, { id }) => taskOf(id) });

function prefixed(flag, bytes) {
  const prefix = Buffer.from([flag, 0, 0, 0, 0]);
  prefix.writeUInt32BE(bytes.length, 1);
  return Buffer.concat([prefix, bytes]);
}

/** Each call gives the status that its body is refused with. */
function caller(address) {
  const session = sessionTo(`http://${address}`);
  return async (path, body) => {
    const headers = { ":method": "POST", ":path": path, "content-type": "application/grpc", "grpc-encoding": "gzip" };
    const call = session.request({ ...headers, "a2a-version": "1.0" }).on("error", () => {});
    return Number((await once(call.end(body), "response"))[0]["grpc-status"]);
  };
}

describe.each(["gzip", "deflate"])("with %s, the server answers", (name) => {
  const client = async () =>
    clientOf((await serveEndpoint(echo)).address, {
      "grpc.default_compression_algorithm": compressionAlgorithms[name],
    });
  const unary = (from, ...call) => promisify(from.makeUnaryRequest.bind(from))(...call);

  it("many requests at once, small and large", async () => {
    const from = await client();
    const ids = Array.from({ length: 20 }, (_, index) => randomBytes(1 + index ** 4 * 4).toString("hex"));
    const ask = (id) => unary(from, pathOf("getTask"), asBytes, asBytes, toProtobuf(Request, { id }));
    const replies = await Promise.all(ids.map(ask));
    expect(ids.filter((id, index) => !replies[index].equals(toProtobuf(Task, taskOf(id))))).toEqual([]);
  });

  it("a health check", async () => {
    const from = await client();
    const { path, requestSerialize, responseDeserialize } = Health.Check;
    const check = (service) => unary(from, path, requestSerialize, responseDeserialize, { service });
    expect(await check("")).toEqual({ status: "SERVING" });
    await expect(check("other")).rejects.toMatchObject({ code: status.NOT_FOUND });
  });

  it("each question on a stream of reflection", async () => {
    const call = (await client()).makeBidiStreamRequest(REFLECTION, asBytes, String);
    for (const _ of [1, 2, 3]) call.write(LIST_SERVICES);
    expect(await call.end().toArray()).toEqual(Array(3).fill(expect.stringContaining("lf.a2a.v1.A2AService")));
  });
});

const long = gzipSync(toProtobuf(Request, { tenant: "x".repeat(5000) }));

it.each([
  ["gzip that is cut short", pathOf("getTask"), prefixed(1, long.subarray(0, 20)), status.INTERNAL],
  ["deflate that is cut short", pathOf("getTask"), prefixed(1, deflateSync("abc").subarray(0, 4)), status.INTERNAL],
  ["zstd", pathOf("getTask"), prefixed(1, Buffer.from("28b52ffd2000010000", "hex")), status.UNIMPLEMENTED],
  ["gzip that is not flagged", pathOf("getTask"), prefixed(0, long), status.INVALID_ARGUMENT],
  ["a health check that inflates past 4 kB", Health.Check.path, prefixed(1, long), status.RESOURCE_EXHAUSTED],
  ["a question for reflection that inflates past 4 kB", REFLECTION, prefixed(1, long), status.RESOURCE_EXHAUSTED],
])("refuses %s", async (_, path, body, code) => {
  expect(await caller((await serveEndpoint(echo)).address)(path, body)).toBe(code);
});

it("keeps its memory while 2 MB of gzip, over four connections, inflate to 2 GB", async () => {
  const server = fork(new URL("./measured-server.mjs", import.meta.url));
  onTestFinished(() => void server.kill());
  const [address] = await once(server, "message");
  const body = prefixed(1, gzipSync(toProtobuf(Request, { id: "x".repeat(32e6) })));
  const calls = [1, 2, 3, 4].flatMap(() => {
    const call = caller(address);
    return Array.from({ length: 16 }, () => call(pathOf("getTask"), body));
  });
  // The id is too long, which shows that each request was read.
  expect(new Set(await Promise.all(calls))).toEqual(new Set([status.INVALID_ARGUMENT]));
  server.send("How much?");
  const [peakBytes] = await once(server, "message");
  expect(peakBytes).toBeLessThan(600e6);
}, 120_000);
