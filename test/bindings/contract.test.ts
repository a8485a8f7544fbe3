import { connect } from "holdfast-a2a";
import { describe } from "vitest";
import { bindingContract } from "./contract.ts";

describe.each([
  ["JSON-RPC", { binding: "JSONRPC" }],
  ["HTTP+JSON", { binding: "HTTP+JSON" }],
  ["gRPC", { binding: "GRPC" }],
  ["JSON-RPC through fetch", { binding: "JSONRPC", fetch }],
  ["HTTP+JSON through fetch", { binding: "HTTP+JSON", fetch }],
])("%s", (_, way) => bindingContract((url, options) => connect(url, { ...way, ...options })));
