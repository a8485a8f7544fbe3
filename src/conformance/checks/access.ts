/** Who is let in. */
import { planCredentials } from "../../client/auth/credentials.ts";
import { type Check, demand, Halt, must, need, should } from "../check.ts";
import type { Manner } from "../line.ts";
import { codeOf, freshId, type Probe } from "../probe.ts";

const STRANGER = { as: { headers: {} }, glance: true };

function needLock({ setting: { card, hasCertificate } }: Probe): void {
  const alternatives = card.securityRequirements ?? [];
  const isLocked = alternatives.length > 0 && alternatives.every(({ schemes = {} }) => Object.keys(schemes).length > 0);
  need(isLocked, "The card requires no credentials");
  need(!hasCertificate, "The client certificate goes with every call");
}

async function keepsOut(probe: Probe, manner: Manner): Promise<void> {
  const [id = freshId()] = probe.tasks.keys();
  const calls = [
    ["getTask", { id }],
    ["listTasks", { pageSize: 1, contextId: freshId() }],
    ["sendMessage", { message: probe.message(), configuration: { returnImmediately: true } }],
    ["sendStreamingMessage", { message: probe.message() }],
  ] as const;
  for (const [name, request] of calls) {
    const exchange = await probe.call(name, request, manner);
    demand(exchange.error, exchange, "It was served");
  }
}

/** The first call, which also shows whether there is any use in going on. */
export const ADMISSION: Check[] = [
  must("get-unknown", "3.1.3", "An unknown task is not found", "Answer with TaskNotFoundError", async (probe) => {
    const exchange = await probe.call("getTask", { id: freshId() });
    const code = codeOf(exchange);
    if (code === "UNAUTHENTICATED" || code === "PERMISSION_DENIED")
      throw new Halt("credentials", `The agent does not let this caller in: ${exchange.error?.message}`);
    demand(code === "TASK_NOT_FOUND", exchange, code ? `The error is ${code}` : "It gave a task");
  }),
];

export const ACCESS: Check[] = [
  must("auth-missing", "7.4", "A call without credentials is refused", "Authenticate every operation", (probe) => {
    needLock(probe);
    return keepsOut(probe, STRANGER);
  }),
  must(
    "auth-wrong",
    "7.4",
    "A call with made-up credentials is refused",
    "Verify them, not just their presence",
    (probe) => {
      needLock(probe);
      const { card } = probe.setting;
      const schemes = Object.values(card.securitySchemes ?? {});
      need(!schemes.some((scheme) => scheme.mtlsSecurityScheme), "A certificate cannot be made up");
      const token = `made-up-${freshId()}`;
      const headers = { authorization: `Bearer ${token}` };
      const madeUp = { token, apiKey: token, basic: { username: "holdfast-check", password: token } };
      const known = schemes.every(({ httpAuthSecurityScheme: http }) => !http || /^(bearer|basic)$/i.test(http.scheme));
      const plan = planCredentials(card, known ? madeUp : { token }, {}, probe.binding !== "GRPC");
      return keepsOut(probe, {
        glance: true,
        as: { headers: { ...headers, ...plan.headers }, query: String(plan.query) },
      });
    },
  ),
  should("auth-status", "7.4", "A stranger is told to authenticate", "Answer with 401 or UNAUTHENTICATED", (probe) => {
    needLock(probe);
    return probe.refuses(["UNAUTHENTICATED"], "getTask", { id: freshId() }, STRANGER);
  }),
  must(
    "extended-card-private",
    "13.3",
    "The extended card needs credentials",
    "Authenticate the call",
    async (probe) => {
      need(probe.setting.card.capabilities.extendedAgentCard, "The card declares no extended card");
      need(!probe.setting.hasCertificate, "The client certificate goes with every call");
      const exchange = await probe.call("getExtendedAgentCard", {}, STRANGER);
      demand(exchange.error, exchange, "It was served");
    },
  ),
];
