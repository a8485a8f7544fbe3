import { AgentEvent } from "@a2a-js/sdk/server";
import { publish } from "../support/official-server.ts";

export const NAMED = { name: "official", description: "An executor" };

/** An official `AgentExecutor`. Its script is given shorthands for publishing, then the SDK's own two arguments. */
export function executorOf(script, cancelTask = async (_id, _bus) => {}) {
  return {
    cancelTask,
    async execute(context, bus) {
      const { taskId, contextId } = context;
      const message = (text, more = {}) => ({
        messageId: `said ${text}`,
        contextId,
        role: "ROLE_AGENT",
        parts: [{ text }],
        ...more,
      });
      const statusOf = (state, text, more) => ({
        state: `TASK_STATE_${state}`,
        message: text && message(text, { taskId, ...more }),
      });
      const say = {
        message: (text, more) => publish(bus, { message: message(text, more) }),
        task: (more = {}) =>
          context.task
            ? bus.publish(AgentEvent.task(context.task))
            : publish(bus, { task: { id: taskId, contextId, status: statusOf("SUBMITTED"), ...more } }),
        status: (state, text, { metadata, said } = {}) =>
          publish(bus, { statusUpdate: { taskId, contextId, status: statusOf(state, text, said), metadata } }),
        artifact: (artifactId, part, { described, ...flags } = {}) => {
          const artifact = { artifactId, parts: [typeof part === "string" ? { text: part } : part], ...described };
          publish(bus, { artifactUpdate: { taskId, contextId, artifact, ...flags } });
        },
      };
      await script(say, context, bus);
    },
  };
}
