import { type CheckResult, checkAgent, type Report } from "../../conformance/index.ts";
import { agentError } from "../calling/agent-errors.ts";
import { type AgentFlags, connectOptions } from "../calling/connection.ts";
import { savedLogin } from "../calling/logins.ts";
import { type PartFlag, partsOf } from "../calling/parts.ts";
import { agentSource, durationFlag } from "../calling/with-agent.ts";
import { CliError } from "../errors.ts";
import { FieldPrinter } from "../output/field-printer.ts";
import { printJson } from "../output/json.ts";
import { ignoreClosedOutput, note, print } from "../output/terminal.ts";

interface ConformanceFlags extends AgentFlags {
  webhookUrl?: string;
  patience: string;
  strict?: boolean;
}

/** As for any other command that meets the same trouble. */
const EXIT_CODES = { unreachable: 3, credentials: 4, timeout: 5 };

export async function checkConformance(parts: readonly PartFlag[], flags: ConformanceFlags): Promise<void> {
  if (flags.a2aVersion && flags.a2aVersion !== "1.0") throw new CliError("USAGE", "Only A2A 1.0 can be checked");
  const message = parts.length > 0 ? await partsOf([], parts) : undefined;
  const patience = durationFlag("--patience", flags.patience);
  const timeout = flags.timeout ? durationFlag("--timeout", flags.timeout) : undefined;
  const isJson = flags.output === "json";
  const stopping = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"]) {
    process.once(name, () => {
      note("Stopping. Cancelling the tasks that were started.");
      stopping.abort(new CliError("INTERNAL", "The check was stopped"));
    });
  }
  ignoreClosedOutput((cause) => stopping.abort(new CliError("INTERNAL", "Cannot write the output", { cause })));
  note("This check sends the agent messages, which start real tasks. It cancels those that it leaves running.");
  const options = await connectOptions(flags);
  async function check(): Promise<Report> {
    const source = await agentSource(flags, stopping.signal);
    Object.assign(options, await savedLogin(source, options));
    return checkAgent(source, {
      ...options,
      bindings: flags.transport,
      webhookUrl: flags.webhookUrl,
      signal: stopping.signal,
      onResult: isJson ? undefined : resultPrinter(flags),
      message,
      patience,
      timeout,
    });
  }
  const report = await check().catch((cause: unknown) => {
    if (cause instanceof Error && cause.name === "TimeoutError")
      throw new CliError("TIMEOUT", cause.message, { cause });
    throw agentError(cause, options);
  });
  const verdict = flags.strict && report.counts.warned > 0 ? "failed" : report.verdict;
  if (isJson) printJson({ ...report, verdict });
  else summarize({ ...report, verdict });
  const [shortfall] = report.shortfalls;
  if (verdict === "failed") process.exitCode = 1;
  else if (shortfall) process.exitCode = EXIT_CODES[shortfall.kind];
}

/** Checks that are skipped for one reason, one after another, are named once. */
function resultPrinter({ verbose }: ConformanceFlags): (result: CheckResult) => void {
  const out = new FieldPrinter();
  let last: CheckResult | undefined;
  return (result) => {
    const isNewTarget = result.target !== last?.target;
    if (isNewTarget && last) print("\n");
    if (isNewTarget) out.field("Checking", result.target);
    const rule = `${result.title} (${result.id}, ${result.level}, §${result.section})`;
    if (result.outcome === "failed") {
      out.field(result.level === "MUST" ? "Failed" : "Warning", rule);
      out.field("  Problem", result.problem);
      out.field("  Sent", result.sent);
      out.field("  Received", result.received);
      out.field("  Fix", result.fix);
    } else if (result.outcome === "skipped") {
      const isRepeat = !isNewTarget && last?.outcome === "skipped" && last.reason === result.reason;
      if (verbose || !isRepeat) out.field("Skipped", `${result.id}: ${result.reason}`);
    } else if (verbose) out.field("Passed", rule);
    last = result;
  };
}

function summarize({ agent, verdict, counts, shortfalls, leftBehind }: Report): void {
  const out = new FieldPrinter();
  print("\n");
  out.field("Agent", agent);
  for (const { target, reason } of shortfalls) out.field("Not finished", `${target}: ${reason}`);
  for (const left of leftBehind) out.field("Left behind", left);
  out.field(
    "Checks",
    Object.entries(counts)
      .map(([outcome, count]) => `${count} ${outcome}`)
      .join(", "),
  );
  out.field("Verdict", verdict);
}
