/** ACP's routes, over the same guarded endpoint as the bindings. It keeps nothing between two requests. */

import { decode } from "../../protocol/decode.ts";
import { A2AError, ERRORS, invalidField } from "../../protocol/errors.ts";
import { stringifyJson } from "../../protocol/json-numbers.ts";
import { PROTOCOL_VERSION } from "../../protocol/operations.ts";
import type { Message, Task } from "../../protocol/schema.ts";
import type { SendMessageResponse } from "../../protocol/schema-requests.ts";
import type { AdmittedCall } from "../endpoint.ts";
import { readJsonBody } from "../http/json-body.ts";
import type { HttpRequest, HttpResponse } from "../http/server.ts";
import { answer, errorHeaders } from "../http/server.ts";
import { type AcpHost, type NamedAgent, sessionHistory, transcriptOf, withRun } from "./calls.ts";
import { liveEvents, pastEvents } from "./events.ts";
import { manifestOf, nameOf, pageOf } from "./manifests.ts";
import { joinInput } from "./messages.ts";
import { taskOfReply, toRun } from "./runs.ts";
import { type Mode, notFound, ResumeRequest, RunRequest, readUuid, toAcpError } from "./wire.ts";

const JSON_TYPE = "application/json";
/** In a request's metadata: the session that a client brought along, whose URLs are passed on and never fetched. */
const SESSION_KEY = "urn:holdfast:acp:session";

interface AcpRequest {
  readonly host: AcpHost<NamedAgent>;
  readonly request: HttpRequest;
}
type AcpHandler = (exchange: AcpRequest, ...segments: string[]) => HttpResponse | Promise<HttpResponse>;

const ROUTES: [RegExp, Record<string, AcpHandler>][] = [
  [/^\/ping$/, { GET: () => json({}) }],
  [/^\/agents$/, { GET: listAgents }],
  [/^\/agents\/([^/]+)$/, { GET: readAgent }],
  [/^\/runs$/, { POST: createRun }],
  [/^\/runs\/([^/]+)$/, { GET: onTask("getTask", (agent, task) => json(toRun(agent, task))), POST: resumeRun }],
  [/^\/runs\/([^/]+)\/cancel$/, { POST: onTask("cancelTask", (agent, task) => json(toRun(agent, task), 202)) }],
  [
    /^\/runs\/([^/]+)\/events$/,
    { GET: onTask("getTask", (agent, task) => json({ events: [...pastEvents(agent, task)] })) },
  ],
  [/^\/runs\/([^/]+)\/messages\/(\d+)$/, { GET: onTask("getTask", readMessage) }],
  // The specification has the first spelling, and the Python client the second.
  [/^\/sessions?\/([^/]+)$/, { GET: readSession }],
];

/** Makes what answers a request at a path below `/acp`. That never rejects. */
export async function acpRoutes(
  given: AcpHost,
): Promise<(request: HttpRequest, path: string) => Promise<HttpResponse>> {
  const agents = await Promise.all(given.agents.map(async (agent) => ({ ...agent, name: await nameOf(agent.slug) })));
  const host = { ...given, agents };
  return async (request, path) => {
    try {
      for (const [pattern, handlers] of ROUTES) {
        const match = pattern.exec(path);
        if (!match) continue;
        const handler = handlers[request.method];
        if (!handler) return wrongMethod(Object.keys(handlers).join(", "));
        return await handler({ host, request: asCurrentVersion(request) }, ...match.slice(1));
      }
      throw new A2AError(
        "METHOD_NOT_FOUND",
        `ACP has no operation at ${path}. Its agents are at ${host.url(request)}/agents.`,
      );
    } catch (thrown) {
      const error = host.endpoint.expose(thrown);
      return { ...json(toAcpError(error), ERRORS[error.code].http), headers: errorHeaders(error, JSON_TYPE) };
    }
  };
}

function asCurrentVersion(request: HttpRequest): HttpRequest {
  return {
    method: request.method,
    query: request.query,
    vouchedFor: request.vouchedFor,
    text: (maxBytes) => request.text(maxBytes),
    header(name) {
      if (name === "a2a-version") return PROTOCOL_VERSION;
      // The Python client declares no type. A web page could do the same, but not without an Origin.
      const mayOmit = name === "content-type" && request.header("origin") === undefined;
      return request.header(name) ?? (mayOmit ? JSON_TYPE : undefined);
    },
    get signal() {
      return request.signal;
    },
    get certificate() {
      return request.certificate;
    },
    get address() {
      return request.address;
    },
  };
}

function json(value: object, status = 200): HttpResponse {
  return { status, headers: { "content-type": JSON_TYPE, "cache-control": "no-store" }, body: stringifyJson(value) };
}

function wrongMethod(allow: string): HttpResponse {
  const response = json(toAcpError(new A2AError("INVALID_REQUEST", `This path allows only ${allow}`)), 405);
  return { ...response, headers: { ...response.headers, allow } };
}

function agentNamed({ agents }: AcpHost<NamedAgent>, name: string): NamedAgent {
  const agent = agents.find((each) => each.name === name);
  if (!agent) throw notFound("Agent", name);
  return agent;
}

function listAgents({ host, request }: AcpRequest): HttpResponse {
  return json({
    agents: pageOf(host.agents, request.query).map(({ name, card }) => manifestOf(name, card(request))),
  });
}

function readAgent({ host, request }: AcpRequest, name: string): HttpResponse {
  return json(manifestOf(name, agentNamed(host, name).card(request)));
}

function onTask(
  operation: "getTask" | "cancelTask",
  show: (agent: string, task: Task, ...segments: string[]) => HttpResponse,
): AcpHandler {
  return async ({ host, request }, given, ...segments) => {
    const admitted = await host.endpoint.admit(request);
    const id = readUuid("run_id", given);
    const [name, task] = await withRun(host, { inbound: request, admitted }, id, async ({ slug, name }) => {
      return [name, (await admitted.unary(operation, { tenant: slug, id })) as Task] as const;
    });
    return show(name, task, ...segments);
  };
}

function readMessage(agent: string, task: Task, index: string): HttpResponse {
  const message = transcriptOf(agent, task)[Number(index)];
  if (!message) throw notFound("Message", index);
  return json(message);
}

async function readSession({ host, request }: AcpRequest, given: string): Promise<HttpResponse> {
  const admitted = await host.endpoint.admit(request);
  const id = readUuid("session_id", given);
  const base = host.url(request);
  const paths = await sessionHistory(host, { inbound: request, admitted }, id);
  return json({ id, history: paths.map((path) => base + path) });
}

async function createRun({ host, request }: AcpRequest): Promise<HttpResponse> {
  const { limits } = host.endpoint;
  const admitted = await host.endpoint.admit(request);
  const body = decode(RunRequest, await readJsonBody(request, limits), limits);
  const agent = agentNamed(host, body.agent_name);
  const message = { ...joinInput(body.input, (index) => `input[${index}]`, limits), contextId: sessionIdOf(body) };
  const metadata = body.session?.history || body.session?.state ? { [SESSION_KEY]: body.session } : undefined;
  return send(host, admitted, agent, { message, metadata, mode: body.mode });
}

function sessionIdOf({ session, session_id }: RunRequest): string | undefined {
  const named = session_id === undefined ? undefined : readUuid("session_id", session_id);
  const brought = session && readUuid("session.id", session.id);
  if (named && brought && named !== brought) throw invalidField("session_id", "is not the id of session");
  return named ?? brought;
}

async function resumeRun({ host, request }: AcpRequest, given: string): Promise<HttpResponse> {
  const { limits } = host.endpoint;
  const admitted = await host.endpoint.admit(request);
  const taskId = readUuid("run_id", given);
  const { run_id = taskId, await_resume, mode } = decode(ResumeRequest, await readJsonBody(request, limits), limits);
  if (run_id.toLowerCase() !== taskId) throw invalidField("run_id", "is not the run that the path names");
  const message = { ...joinInput([await_resume.message], () => "await_resume.message", limits), taskId };
  return withRun(host, { inbound: request, admitted }, taskId, (agent) =>
    send(host, admitted, agent, { message, mode }),
  );
}

async function send(
  { endpoint }: AcpHost,
  admitted: AdmittedCall,
  { slug, name }: NamedAgent,
  { mode, ...sent }: { message: Message; metadata?: object; mode: Mode | undefined },
): Promise<HttpResponse> {
  const request = { ...sent, tenant: slug, configuration: { historyLength: 0, returnImmediately: mode === "async" } };
  if (mode === "stream") {
    const events = liveEvents(name, admitted.stream("sendStreamingMessage", request), !!sent.message.taskId);
    return answer({ extensions: [], unary: admitted.unary, stream: () => events }, "sendStreamingMessage", request, {
      contentType: JSON_TYPE,
      result: (value) => stringifyJson(value),
      failure: (error) => JSON.stringify({ type: "error", error: toAcpError(endpoint.expose(error)) }),
    });
  }
  const { task, message } = (await admitted.unary("sendMessage", request)) as SendMessageResponse;
  return json(toRun(name, task ?? taskOfReply(message as Message)), mode === "async" ? 202 : 200);
}
