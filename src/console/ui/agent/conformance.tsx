import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { type CheckResult, callApi, type Report } from "../api.ts";
import { Badge, Button, Card, counted, Facts, Notice, reasonOf } from "../design/index.ts";
import { useSession } from "../shell/session.ts";
import { Finding } from "./finding.tsx";

const VERDICTS = {
  passed: { tone: "ok", icon: "check", children: "Conforms" },
  failed: { tone: "danger", icon: "close", children: "Does not conform" },
  incomplete: { tone: "warn", icon: "alert", children: "Incomplete" },
} as const;

/** No address starts the check, since it creates tasks: only a click does. */
export function Conformance(): VNode {
  const { target } = useSession();
  const [running, setRunning] = useState<AbortController>();
  const [results, setResults] = useState<readonly CheckResult[]>([]);
  const [end, setEnd] = useState<{ report?: Report; problem?: string }>({});
  useEffect(() => () => running?.abort(), [running]);

  async function run(): Promise<void> {
    const stop = new AbortController();
    setRunning(stop);
    setResults([]);
    setEnd({});
    try {
      const onEvent = (result: CheckResult): void => setResults((last) => [...last, result]);
      const report = await callApi("check", target, { signal: stop.signal, onEvent });
      setResults(report.results);
      setEnd({ report });
    } catch (error) {
      setEnd({ problem: stop.signal.aborted ? "The check was stopped before its end." : reasonOf(error) });
    }
    setRunning(undefined);
  }

  const { report, problem } = end;
  const failures = results.filter((result) => result.outcome === "failed");
  const others = (["passed", "skipped"] as const).map((outcome) => ({
    outcome,
    all: results.filter((result) => result.outcome === outcome),
  }));
  return (
    <Card
      title="Conformance"
      flush
      actions={
        <Button small icon={running ? "stop" : "play"} onClick={running ? () => running.abort() : run}>
          {running ? "Stop" : "Run the check"}
        </Button>
      }
    >
      <ul class="rows">
        <li class="stack tight">
          <p class="muted">
            Checks every binding against A2A 1.0.1. <strong class="plain">It creates real tasks</strong>, about ten on
            each binding, and cancels those that still run at its end.
          </p>
          {(running || report) && (
            <div class="row" role="status">
              {report ? <Badge {...VERDICTS[report.verdict]} /> : <span class="spinner muted" />}
              {counted(results.length, "check")}
              {report
                ? `, ${counted(report.counts.failed, "error")}, ${counted(report.counts.warned, "warning")}`
                : " so far"}
            </div>
          )}
          {problem && <Notice tone="danger">{problem}</Notice>}
          {report?.shortfalls.map(({ target, reason }) => (
            <Notice key={target} tone="warn">
              {target}: {reason}
            </Notice>
          ))}
          {report?.leftBehind.map((what) => (
            <Notice key={what} tone="warn">
              Left behind: {what}
            </Notice>
          ))}
        </li>
        {failures.map(({ id, level, title, target, section, fix, problem, sent, received }, index) => (
          <Finding
            key={`${id} ${index}`}
            serious={level === "MUST"}
            title={title}
            where={target}
            section={section}
            fix={fix}
          >
            <p>{problem}</p>
            <Facts of={{ Sent: sent && <code>{sent}</code>, Received: received && <code>{received}</code> }} />
          </Finding>
        ))}
        {others.map(
          ({ outcome, all }) =>
            all.length > 0 && (
              <li key={outcome}>
                <details class="checks">
                  <summary>
                    {all.length} {outcome}
                  </summary>
                  {all.map((result, index) => (
                    <p key={index}>
                      {result.title}{" "}
                      <code class="muted">
                        {result.target} · §{result.section}
                      </code>
                      {result.outcome === "skipped" && <span class="muted"> {result.reason}</span>}
                    </p>
                  ))}
                </details>
              </li>
            ),
        )}
      </ul>
    </Card>
  );
}
