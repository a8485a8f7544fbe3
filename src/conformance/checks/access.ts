/** Who is let in. */
import { planCredentials } from "../../client/auth/credentials.ts";
import { failUnless, SkipAll, skipUnless } from "../assertions.ts";
import { type ConformanceCheck, must, should } from "../check.ts";
import { codeOf, freshId, type Probe } from "../probe.ts";
import type { RequestOverrides } from "../raw-client.ts";

const ANONYMOUS = { credentials: { headers: {} }, firstEventOnly: true };

function skipUnlessAuthRequired({ options: { card, hasCertificate } }: Probe): void {
  const alternatives = card.securityRequirements ?? [];
  const isLocked = alternatives.length > 0 && alternatives.every(({ schemes = {} }) => Object.keys(schemes).length > 0);
  skipUnless(isLocked, "The card requires no credentials");
  skipUnless(!hasCertificate, "The client certificate goes with every call");
}

async function refusesEveryCall(probe: Probe, overrides: RequestOverrides): Promise<void> {
  const [id = freshId()] = probe.tasks.keys();
  const calls = [
    ["getTask", { id }],
    ["listTasks", { pageSize: 1, contextId: freshId() }],
    ["sendMessage", { message: probe.message(), configuration: { returnImmediately: true } }],
    ["sendStreamingMessage", { message: probe.message() }],
  ] as const;
  for (const [name, request] of calls) {
    const exchange = await probe.call(name, request, overrides);
    failUnless(exchange.error, exchange, "It was served");
  }
}

/** The first call, which also shows whether there is any use in going on. */
export const FIRST_CALL: ConformanceCheck[] = [
  must("get-unknown", "3.1.3", "An unknown task is not found", "Answer with TaskNotFoundError", async (probe) => {
    const exchange = await probe.call("getTask", { id: freshId() });
    const code = codeOf(exchange);
    if (code === "UNAUTHENTICATED" || code === "PERMISSION_DENIED")
      throw new SkipAll("credentials", `The agent does not let this caller in: ${exchange.error?.message}`);
    failUnless(code === "TASK_NOT_FOUND", exchange, code ? `The error is ${code}` : "It gave a task");
  }),
];

export const ACCESS: ConformanceCheck[] = [
  must("auth-missing", "7.4", "A call without credentials is refused", "Authenticate every operation", (probe) => {
    skipUnlessAuthRequired(probe);
    return refusesEveryCall(probe, ANONYMOUS);
  }),
  must(
    "auth-wrong",
    "7.4",
    "A call with made-up credentials is refused",
    "Verify them, not just their presence",
    (probe) => {
      skipUnlessAuthRequired(probe);
      const { card } = probe.options;
      const schemes = Object.values(card.securitySchemes ?? {});
      skipUnless(!schemes.some((scheme) => scheme.mtlsSecurityScheme), "A certificate cannot be made up");
      const token = `made-up-${freshId()}`;
      const headers = { authorization: `Bearer ${token}` };
      const madeUp = { token, apiKey: token, basic: { username: "holdfast-check", password: token } };
      const known = schemes.every(({ httpAuthSecurityScheme: http }) => !http || /^(bearer|basic)$/i.test(http.scheme));
      const plan = planCredentials(card, known ? madeUp : { token }, {}, probe.binding !== "GRPC");
      return refusesEveryCall(probe, {
        firstEventOnly: true,
        credentials: { headers: { ...headers, ...plan.headers }, query: String(plan.query) },
      });
    },
  ),
  should("auth-status", "7.4", "A stranger is told to authenticate", "Answer with 401 or UNAUTHENTICATED", (probe) => {
    skipUnlessAuthRequired(probe);
    return probe.refuses(["UNAUTHENTICATED"], "getTask", { id: freshId() }, ANONYMOUS);
  }),
  must(
    "extended-card-private",
    "13.3",
    "The extended card needs credentials",
    "Authenticate the call",
    async (probe) => {
      skipUnless(probe.options.card.capabilities.extendedAgentCard, "The card declares no extended card");
      skipUnless(!probe.options.hasCertificate, "The client certificate goes with every call");
      const exchange = await probe.call("getExtendedAgentCard", {}, ANONYMOUS);
      failUnless(exchange.error, exchange, "It was served");
    },
  ),
];
