/** What ACP asks of the service, for one caller. */

import { A2AError } from "../../protocol/errors.ts";
import type { Task } from "../../protocol/schema.ts";
import type { AgentCard } from "../../protocol/schema-card.ts";
import type { ListTasksResponse } from "../../protocol/schema-requests.ts";
import { isTerminal } from "../../protocol/states.ts";
import type { AdmittedCall, Endpoint, InboundCall } from "../endpoint.ts";
import { historyMessages } from "./messages.ts";
import { toRun } from "./runs.ts";
import { type AcpMessage, notFound } from "./wire.ts";

export interface ServedAgent {
  /** The `tenant` that names it. */
  readonly slug: string;
  readonly endpoint: Endpoint;
  card(inbound: InboundCall): AgentCard;
}

export interface NamedAgent extends ServedAgent {
  readonly name: string;
}

/** What a host gives the bridge. */
export interface AcpHost<A extends ServedAgent = ServedAgent> {
  readonly agents: readonly A[];
  /** The endpoint that they share. */
  readonly endpoint: Endpoint;
  /** The slug of the agent that has this task, whoever owns it. Asking each would count as a refusal at the others. */
  slugOfTask(id: string): Promise<string | undefined>;
  /** The slugs of the agents that are worth asking: not those that would only turn an honest caller away. */
  slugsFor(inbound: InboundCall): Promise<string[]>;
  /** The address of `/acp`, as this caller reaches it. */
  url(inbound: InboundCall): string;
}

/** A call that the shared endpoint has let in. */
export interface AcpCall {
  readonly inbound: InboundCall;
  readonly admitted: AdmittedCall;
}

/** Tasks are listed with their artifacts, so few are held at once. */
const PAGE_SIZE = 10;

/** Among several agents, one that refuses the caller must look the same as one that has nothing of theirs. */
function isHidden(error: unknown, { agents }: AcpHost): boolean {
  const code = error instanceof A2AError && error.code;
  return (
    code === "TASK_NOT_FOUND" || (agents.length > 1 && (code === "UNAUTHENTICATED" || code === "PERMISSION_DENIED"))
  );
}

/** The agents at which to look for something of this caller's. There is always one, so that every search is counted. */
async function agentsFor(host: AcpHost<NamedAgent>, inbound: InboundCall): Promise<readonly NamedAgent[]> {
  const { agents } = host;
  const slugs = agents.length > 1 ? await host.slugsFor(inbound) : [];
  return slugs.length > 0 ? agents.filter(({ slug }) => slugs.includes(slug)) : agents.slice(0, 1);
}

/** Does something with the agent of a run. @throws the same for a run that does not exist and for someone else's. */
export async function withRun<T>(
  host: AcpHost<NamedAgent>,
  { inbound, admitted }: AcpCall,
  id: string,
  use: (agent: NamedAgent) => Promise<T>,
): Promise<T> {
  const { agents } = host;
  const slug = agents.length > 1 ? await host.slugOfTask(id) : agents[0]?.slug;
  const agent = agents.find((each) => each.slug === slug);
  try {
    if (agent) return await use(agent);
    // No agent has it. One is asked all the same, so that the call is counted and audited like any other.
    const [first] = await agentsFor(host, inbound);
    await admitted.unary("getTask", { tenant: first?.slug, id });
  } catch (error) {
    if (!isHidden(error, host)) throw error;
  }
  throw notFound("Run", id);
}

/** What a run adds to its session. The list only grows, since output joins it at the end, so an index is an address. */
export function transcriptOf(agent: string, task: Task): AcpMessage[] {
  const { state, message: last } = task.status;
  const over = isTerminal(state);
  const said = (task.history ?? []).filter(({ messageId }) => !over || messageId !== last?.messageId);
  return [...said.flatMap((message) => historyMessages(agent, message)), ...(over ? toRun(agent, task).output : [])];
}

/** A session is the context of that id, at every agent. Gives the paths of its messages, oldest run first. */
export async function sessionHistory(host: AcpHost<NamedAgent>, call: AcpCall, id: string): Promise<string[]> {
  const lengths = new Map<string, number>();
  for (const { slug, name, endpoint } of await agentsFor(host, call.inbound)) {
    const request = { tenant: slug, contextId: id, includeArtifacts: true, pageSize: PAGE_SIZE, pageToken: "" };
    try {
      // The shared endpoint of several agents would count each page as a call.
      const admitted = endpoint === host.endpoint ? call.admitted : await endpoint.admit(call.inbound);
      do {
        const page = (await admitted.unary("listTasks", request)) as ListTasksResponse;
        for (const task of page.tasks) lengths.set(task.id, transcriptOf(name, task).length);
        request.pageToken = page.nextPageToken;
      } while (request.pageToken);
    } catch (error) {
      if (!isHidden(error, host)) throw error;
    }
  }
  if (lengths.size === 0) throw notFound("Session", id);
  // Task ids sort by the time at which they were made.
  return [...lengths.keys()]
    .sort()
    .flatMap((run) => Array.from({ length: lengths.get(run) ?? 0 }, (_, index) => `/runs/${run}/messages/${index}`));
}
