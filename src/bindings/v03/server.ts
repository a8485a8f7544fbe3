/** The server's edge for A2A 0.3. What lies behind it sees 1.0. */
import { decode } from "../../protocol/decode.ts";
import { A2AError } from "../../protocol/errors.ts";
import type { WireLimits } from "../../protocol/limits.ts";
import type { OperationName, UnaryName } from "../../protocol/operations.ts";
import type { StreamResponse } from "../../protocol/schema.ts";
import { memoized } from "../../protocol/shared-encodings.ts";
import type { AdmittedCall, CallHandler } from "../endpoint.ts";
import type { Dialect, DialectOperation } from "./dialects.ts";
import { withOldFieldNames } from "./errors.ts";
import { type Fields, fieldsOf } from "./mapping.ts";
import { isFinal } from "./objects.ts";

export const EXTENSIONS_HEADER_03 = "x-a2a-extensions";

/**
 * An admitted call that takes its request, and gives its answer, as `dialect` spells them.
 * @throws VERSION_NOT_SUPPORTED where 0.3 is not served.
 */
export function dialectHandler(dialect: Dialect, admitted: AdmittedCall, limits: WireLimits): CallHandler {
  if (!admitted.useVersion) {
    throw new A2AError(
      "VERSION_NOT_SUPPORTED",
      "Several agents share this address, and A2A 0.3 cannot say which one it means. Call the address on its card.",
    );
  }
  admitted.useVersion("0.3");

  function read(name: OperationName, raw: unknown): { operation: DialectOperation; request: unknown } {
    const operation = dialect.operations[name];
    if (!operation) throw new A2AError("METHOD_NOT_FOUND", `A2A 0.3 has no operation ${name}`);
    // ProtoJSON has several spellings, and the mappings know the canonical one.
    const canonical = dialect.binding === "HTTP+JSON" ? decode(operation.request, raw, limits) : raw;
    return { operation, request: operation.params.up(canonical) };
  }

  return {
    extensions: admitted.extensions,
    extensionsHeader: EXTENSIONS_HEADER_03,
    async unary(name, raw) {
      try {
        const { operation, request } = read(name, raw);
        return operation.result.down(await call(admitted, name, request));
      } catch (error) {
        if (name !== "getExtendedAgentCard" || !(error instanceof A2AError) || error.code !== "UNSUPPORTED_OPERATION")
          throw withOldFieldNames(error, dialect);
        throw new A2AError("EXTENDED_AGENT_CARD_NOT_CONFIGURED", error.message);
      }
    },
    stream(name, raw) {
      const { operation, request } = read(name, raw);
      const events = untilFinal(admitted.stream(name, request)[Symbol.asyncIterator](), operation, dialect);
      return { [Symbol.asyncIterator]: () => events };
    },
  };
}

/** In 0.3 a task's webhook needs no id: the SDKs give it the task's, and find it without one. */
function call(admitted: AdmittedCall, name: UnaryName, request: unknown): Promise<object> {
  const fields = fieldsOf(request);
  if (name === "getTaskPushNotificationConfig" && !fields.id) return defaultWebhook(admitted, fields);
  const unnamed = name === "createTaskPushNotificationConfig" && !fields.id;
  return admitted.unary(name, unnamed ? { ...fields, id: fields.taskId } : request);
}

async function defaultWebhook(admitted: AdmittedCall, { taskId }: Fields): Promise<object> {
  const { configs } = fieldsOf(await admitted.unary("listTaskPushNotificationConfigs", { taskId }));
  const all = Array.isArray(configs) ? configs.map(fieldsOf) : [];
  const found = all.find(({ id }) => id === taskId) ?? all[0];
  if (found) return found;
  throw new A2AError("TASK_NOT_FOUND", `Task ${taskId} has no webhook`);
}

/** Not a generator, whose `return()` would not reach `events` during a pending `next()`. */
function untilFinal(
  events: AsyncIterator<StreamResponse>,
  operation: DialectOperation,
  dialect: Dialect,
): AsyncIterator<unknown> {
  let ended = false;
  const close = async (): Promise<IteratorResult<unknown>> =>
    (await events.return?.()) ?? { done: true, value: undefined };
  const pass = (step: IteratorResult<StreamResponse>): IteratorResult<unknown> => {
    if (step.done) return step;
    ended = step.value.statusUpdate !== undefined && isFinal(step.value.statusUpdate);
    return { done: false, value: memoized(step.value, (event) => operation.result.down(event), operation.result) };
  };
  const fail = (error: unknown): Promise<never> => Promise.reject(withOldFieldNames(error, dialect));
  return { next: () => (ended ? close() : events.next().then(pass, fail)), return: close };
}
