import { connect } from "holdfast-a2a";
import { describe } from "vitest";
import { bindingContract } from "../bindings/contract.ts";
import { APPS, startApp } from "./apps.ts";

describe.each([
  ["Express", "JSONRPC"],
  ["Express with a JSON parser", "HTTP+JSON"],
  ["Fastify", "HTTP+JSON"],
  ["Fastify after its parser", "JSONRPC"],
  ["Hono", "JSONRPC"],
  ["Hono", "HTTP+JSON"],
])("%s, over %s, under a sub-path", (name, binding) =>
  bindingContract(
    (url, options) => connect(url, { binding, ...options }),
    { drain: 0 },
    (agents, { port: _, ...options }) => startApp(APPS[name], agents, options),
  ),
);
