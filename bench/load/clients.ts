/** Workloads that go through a real client, which all callers share. Each client is read in its own shapes. */
import { randomUUID } from "node:crypto";
import { type Message, Role, type SendMessageRequest, type Task, TaskState } from "@a2a-js/sdk";
import { ClientFactory } from "@a2a-js/sdk/client";
import { connect } from "holdfast-a2a";
import { chunkText, machineTime } from "../script.ts";
import { echoText } from "./json-rpc.ts";
import { check, checkCompleted, streamCheck, type Workload } from "./operation.ts";

const CHUNKS = 100;
const READINGS = 10;

export const ourCalls: Workload = async ({ urls: [url = ""] }) => {
  const agent = await connect(url);
  return () => async () => {
    const text = echoText();
    checkCompleted(await agent.send(text), text);
  };
};

export const ourEvents: Workload = async ({ urls: [url = ""] }) => {
  const agent = await connect(url);
  const checkStream = streamCheck(CHUNKS);
  return () => async () => {
    const events = [];
    for await (const event of agent.stream(`stream ${CHUNKS}`)) events.push(event);
    checkStream(events);
    return { count: events.length };
  };
};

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

export const officialCalls: Workload = async ({ urls: [url = ""] }) => {
  const client = await new ClientFactory().createFromUrl(url);
  return () => async () => {
    const text = echoText();
    checkOfficialEcho(await client.sendMessage(officialRequest(text)), text);
  };
};

export const officialEvents: Workload = async ({ urls: [url = ""] }) => {
  const client = await new ClientFactory().createFromUrl(url);
  const texts = Array.from({ length: CHUNKS }, (_, index) => chunkText(index));
  return () => async () => {
    let count = 0;
    let seen = 0;
    let state: TaskState | undefined;
    for await (const { payload } of client.sendMessageStream(officialRequest(`stream ${CHUNKS}`))) {
      count++;
      if (payload?.$case === "statusUpdate") state = payload.value.status?.state;
      if (payload?.$case === "artifactUpdate")
        check(payload.value.artifact?.parts[0]?.content?.value === texts[seen++], "the next chunk", payload);
    }
    check(seen === CHUNKS && state === TaskState.TASK_STATE_COMPLETED, "every chunk, and completion", { seen, state });
    return { count };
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
