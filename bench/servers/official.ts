/** The official SDK at its best: Express with nothing optional, its own stores, and no logging. */
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { setImmediate as tick } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { AGENT_CARD_PATH, AgentCard, type Message, type Part, Role, TaskState, type TaskStatus } from "@a2a-js/sdk";
import {
  AgentEvent,
  type AgentExecutor,
  DefaultRequestHandler,
  InMemoryPushNotificationStore,
  InMemoryTaskStore,
  type PushNotificationStore,
  type TaskStore,
} from "@a2a-js/sdk/server";
import { agentCardHandler, jsonRpcHandler, restHandler, UserBuilder } from "@a2a-js/sdk/server/express";
import { A2AService, grpcService } from "@a2a-js/sdk/server/grpc";
import { Server, ServerCredentials } from "@grpc/grpc-js";
import express from "express";
import type { Dialect } from "kysely";
import { answer } from "../child.ts";
import { listen } from "../loopback.ts";
import type { ServerCalls } from "../measure.ts";
import { cardAt, chunkText, commandOf } from "../script.ts";

const metadata = undefined;

function statusOf(state: TaskState, message?: Message): TaskStatus {
  return { state, message, timestamp: new Date().toISOString() };
}

/** Publishes the fewest events that give what a Holdfast handler gives: the task, its output, and its end. */
const executor: AgentExecutor = {
  async execute({ userMessage, taskId, contextId, task }, bus) {
    const { parts } = userMessage;
    const content = parts[0]?.content;
    const { verb, count } = commandOf(content?.$case === "text" ? content.value : "");
    const artifactId = randomUUID();
    const add = (parts: Part[], append: boolean, lastChunk: boolean): void => {
      const artifact = { artifactId, parts, name: "", description: "", extensions: [], metadata };
      bus.publish(AgentEvent.artifactUpdate({ taskId, contextId, artifact, append, lastChunk, metadata }));
    };
    const end = (status: TaskStatus): void => {
      bus.publish(AgentEvent.statusUpdate({ taskId, contextId, status, metadata }));
      bus.finished();
    };

    const status = statusOf(TaskState.TASK_STATE_WORKING);
    const history = task?.history ?? [userMessage];
    bus.publish(AgentEvent.task({ id: taskId, contextId, status, history, artifacts: [], metadata }));
    if (verb === "ask") {
      const question = { ...userMessage, messageId: randomUUID(), role: Role.ROLE_AGENT };
      return end(statusOf(TaskState.TASK_STATE_INPUT_REQUIRED, question));
    }
    if (verb !== "stream") add(parts, false, true);
    else {
      for (let index = 0; index < count; index++) {
        await tick();
        const content = { $case: "text", value: chunkText(index) } as const;
        add([{ content, filename: "", mediaType: "", metadata }], index > 0, index === count - 1);
      }
    }
    end(statusOf(TaskState.TASK_STATE_COMPLETED));
  },
  cancelTask: () => Promise.reject(new Error("The benchmark cancels nothing")),
};

async function openStores(url: string): Promise<[TaskStore, PushNotificationStore]> {
  if (url === "memory:") return [new InMemoryTaskStore(), new InMemoryPushNotificationStore()];
  const migrator = fileURLToPath(new URL("cli/a2a_db.js", import.meta.resolve("@a2a-js/sdk")));
  execFileSync(process.execPath, [migrator, "upgrade", "--url", url]);
  const { DatabasePushNotificationStore, DatabaseTaskStore } = await import("@a2a-js/sdk/server/database");
  const { Kysely, PostgresDialect, SqliteDialect } = await import("kysely");
  let dialect: Dialect;
  if (url.startsWith("sqlite:")) {
    const { default: Database } = await import("better-sqlite3");
    const database = new Database(url.slice("sqlite:".length));
    database.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON");
    dialect = new SqliteDialect({ database });
  } else {
    const { Pool } = await import("pg");
    dialect = new PostgresDialect({ pool: new Pool({ connectionString: url, max: 32, idleTimeoutMillis: 0 }) });
  }
  const db = new Kysely({ dialect });
  return [new DatabaseTaskStore(db), new DatabasePushNotificationStore(db)];
}

// The SDK prints a line for every webhook call.
console.log = console.info = () => {};

answer({
  async start({ store, work }) {
    const app = express().disable("etag").disable("x-powered-by");
    const url = await listen(app);
    const grpc = new Server({ "grpc.enable_channelz": 0 });
    const port = await promisify(grpc.bindAsync.bind(grpc))("127.0.0.1:0", ServerCredentials.createInsecure());
    const card = AgentCard.fromJSON(
      cardAt({ JSONRPC: `${url}/rpc`, "HTTP+JSON": `${url}/rest`, GRPC: `127.0.0.1:${port}` }),
    );
    // With webhooks on, the SDK looks for them at every event, so they are on only where they are used.
    if (card.capabilities) card.capabilities.pushNotifications = work === "webhooks";

    const legacyCompat = { enabled: work === "send03" };
    if (legacyCompat.enabled)
      card.supportedInterfaces.push({
        url: `${url}/rpc`,
        protocolBinding: "JSONRPC",
        protocolVersion: "0.3",
        tenant: "",
      });

    const [tasks, webhooks] = await openStores(store);
    const requestHandler = new DefaultRequestHandler(card, tasks, executor, undefined, webhooks);
    const handling = { requestHandler, userBuilder: UserBuilder.noAuthentication, legacyCompat };
    // The SDK's own parser stops at 100 kB.
    if (/^(file|text200k)/.test(work)) app.use(express.json({ limit: "32mb" }));
    app.use("/rpc", jsonRpcHandler(handling));
    app.use("/rest", restHandler(handling));
    app.use(`/${AGENT_CARD_PATH}`, agentCardHandler({ agentCardProvider: requestHandler }));
    grpc.addService(A2AService, grpcService(handling));
    return url;
  },
} satisfies ServerCalls);
