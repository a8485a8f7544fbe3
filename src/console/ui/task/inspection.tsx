import type { VNode } from "preact";
import type { DelegatedTask, TaskInspection, WebhookProgress } from "../api.ts";
import { Ago, Badge, Card, durationInWords, Facts, Icon, StateBadge } from "../design/index.ts";
import { href } from "../shell/router.ts";
import { useSession } from "../shell/session.ts";

/** What only the agent's own process knows, beside the timeline. */
export function InspectionCards({ timeline, delegated, webhooks }: TaskInspection): VNode {
  const steps = timeline.filter((event) => event.kind === "step");
  const retries = steps.filter(({ attempt }) => attempt > 1).length;
  const recoveries = timeline.filter(({ kind }) => kind === "recovery").length;
  return (
    <>
      {steps.length + recoveries > 0 && (
        <Card title="Work">
          <Facts
            of={{
              Steps: String(steps.length - retries),
              "Time in steps": durationInWords(steps.reduce((sum, { took }) => sum + took, 0)),
              Retries: String(retries),
              Recoveries: String(recoveries),
            }}
          />
        </Card>
      )}
      {delegated.length > 0 && (
        <Card title="Delegated tasks">
          <Tree branches={delegated} />
        </Card>
      )}
      {webhooks.length > 0 && (
        <Card title="Webhooks" flush>
          <ul class="rows">
            {webhooks.map((webhook) => (
              <Webhook key={webhook.id} {...webhook} />
            ))}
          </ul>
        </Card>
      )}
    </>
  );
}

function Tree({ branches }: { branches: readonly DelegatedTask[] }): VNode {
  const { agents } = useSession().overview;
  return (
    <ul class="tree">
      {branches.map(({ url, taskId, inspection }) => {
        const agent = agents.find(
          (each) =>
            each.url.replace(/\/$/, "") === url.replace(/\/$/, "") ||
            (each.canInspect && each.name === inspection?.agent),
        );
        const name = inspection?.agent ?? agent?.name ?? url;
        return (
          <li key={url + taskId}>
            <div class="line">
              <Icon name="branch" />
              {agent ? (
                <a class="truncate" href={href(["tasks", taskId], { agent: agent.id })}>
                  {name}
                </a>
              ) : (
                <span class="truncate">{name}</span>
              )}
              {inspection && <StateBadge state={inspection.task.status.state} />}
            </div>
            {!agent && <code class="muted">{taskId}</code>}
            {inspection && inspection.delegated.length > 0 && <Tree branches={inspection.delegated} />}
          </li>
        );
      })}
    </ul>
  );
}

function Webhook({ origin, pending, failures, failingSince }: WebhookProgress): VNode {
  return (
    <li class="stack tight">
      <div class="line">
        <code class="truncate">{origin}</code>
        <Badge tone={failures ? "danger" : pending ? "accent" : "ok"}>
          {failures ? "Failing" : pending ? "Delivering" : "Up to date"}
        </Badge>
      </div>
      {pending + failures > 0 && (
        <Facts
          of={{
            "Events waiting": pending,
            "Failed attempts": failures,
            "First failure": failingSince && <Ago at={failingSince} />,
          }}
        />
      )}
    </li>
  );
}
