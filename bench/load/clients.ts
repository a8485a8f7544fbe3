/** Workloads that go through a real client, which all callers share. Each client is read in its own shapes. */
import { randomUUID } from "node:crypto";
import { type Message, Role, type SendMessageRequest, type StreamResponse, type Task, TaskState } from "@a2a-js/sdk";
import { type Client, ClientFactory, JsonRpcTransportFactory, RestTransportFactory } from "@a2a-js/sdk/client";
import { GrpcTransportFactory } from "@a2a-js/sdk/client/grpc";
import { type Binding, connect } from "holdfast-a2a";
import { chunkText, machineTime } from "../script.ts";
import { echoText } from "./json-rpc.ts";
import { check, checkCompleted, type Workload } from "./operation.ts";

export const CHUNKS = 100;
const TEXTS = Array.from({ length: CHUNKS }, (_, index) => chunkText(index));
const READINGS = 10;

type Over = (binding?: Binding) => Workload;

export const ourCalls: Over =
  (binding) =>
  async ({ urls: [url = ""] }) => {
    const agent = await connect(url, { binding });
    return () => async () => {
      const text = echoText();
      checkCompleted(await agent.send(text), text);
    };
  };

export const ourEvents: Over =
  (binding) =>
  async ({ urls: [url = ""] }) => {
    const agent = await connect(url, { binding });
    return () => async () => {
      let count = 0;
      let seen = 0;
      let state: string | undefined;
      for await (const { statusUpdate, artifactUpdate } of agent.stream(`stream ${CHUNKS}`)) {
        count++;
        if (statusUpdate) state = statusUpdate.status.state;
        if (artifactUpdate)
          check(artifactUpdate.artifact.parts[0]?.text === TEXTS[seen++], "the next chunk", artifactUpdate);
      }
      check(seen === CHUNKS && state === "TASK_STATE_COMPLETED", "every chunk, and completion", { seen, state });
      return { count };
    };
  };

function officialClient(url: string, binding: Binding = "JSONRPC"): Promise<Client> {
  const all = [new JsonRpcTransportFactory(), new RestTransportFactory(), new GrpcTransportFactory()];
  const transports = all.filter(({ protocolName }) => protocolName === binding);
  return new ClientFactory({ transports }).createFromUrl(url);
}

function officialRequest(value: string): SendMessageRequest {
  const metadata = undefined;
  const parts = [{ content: { $case: "text", value } as const, filename: "", mediaType: "", metadata }];
  const ids = { messageId: randomUUID(), contextId: "", taskId: "" };
  const message = { ...ids, role: Role.ROLE_USER, parts, extensions: [], referenceTaskIds: [], metadata };
  return { tenant: "", message, configuration: undefined, metadata };
}

export function checkOfficialEcho(reply: Task | Message | undefined, text: string): void {
  const done = reply && "status" in reply && reply.status?.state === TaskState.TASK_STATE_COMPLETED;
  check(done && reply.artifacts[0]?.parts[0]?.content?.value === text, "the text back", reply);
}

/** The check of one stream. Its end gives the number of events. */
export function officialStreamCheck(): { hear(event: StreamResponse): void; end(): number } {
  let count = 0;
  let seen = 0;
  let state: TaskState | undefined;
  return {
    hear({ payload }) {
      count++;
      if (payload?.$case === "statusUpdate") state = payload.value.status?.state;
      const text = payload?.$case === "artifactUpdate" && payload.value.artifact?.parts[0]?.content?.value;
      if (text) check(text === TEXTS[seen++], "the next chunk", payload);
    },
    end() {
      check(seen === CHUNKS && state === TaskState.TASK_STATE_COMPLETED, "every chunk, and completion", {
        seen,
        state,
      });
      return count;
    },
  };
}

export const officialCalls: Over =
  (binding) =>
  async ({ urls: [url = ""] }) => {
    const client = await officialClient(url, binding);
    return () => async () => {
      const text = echoText();
      checkOfficialEcho(await client.sendMessage(officialRequest(text)), text);
    };
  };

export const officialEvents: Over =
  (binding) =>
  async ({ urls: [url = ""] }) => {
    const client = await officialClient(url, binding);
    return () => async () => {
      const stream = officialStreamCheck();
      for await (const event of client.sendMessageStream(officialRequest(`stream ${CHUNKS}`))) stream.hear(event);
      return { count: stream.end() };
    };
  };

/** Times each event from the handler on one replica to a follower on another, so the commit is included. */
export const follow: Workload = async ({ urls: [first = "", second = ""] }) => {
  const [runner, other] = await Promise.all([connect(first), connect(second)]);
  return () => async () => {
    // The task waits at a question until its follower is there.
    const { id } = await runner.send("ask ready");
    check(id, "a task", id);
    const times: number[] = [];
    let finished: Promise<unknown> | undefined;
    for await (const { artifactUpdate } of other.subscribeToTask({ id })) {
      finished ??= runner.send(`clock ${READINGS}`, { taskId: id });
      const reading = artifactUpdate?.artifact.parts[0]?.text;
      if (reading) times.push(machineTime() - Number(reading));
    }
    await finished;
    check(times.length === READINGS && times.every((time) => time > 0), "every reading", times);
    return { count: READINGS, times };
  };
};
