import "./agent.css";
import type { VNode } from "preact";
import type { AgentCard } from "../../../client/index.ts";
import { HINTS_URI, SCHEMAS_URI, STRUCTURED_INPUT_URI } from "../../../protocol/index.ts";
import { type CardView, callApi } from "../api.ts";
import { OutsideLink } from "../content/link.tsx";
import { JsonView } from "../content/source.tsx";
import {
  Badge,
  Button,
  Card,
  Copyable,
  CopyButton,
  counted,
  ErrorState,
  Facts,
  Icon,
  Loading,
  Notice,
  Page,
  reasonOf,
  Tabs,
} from "../design/index.ts";
import { href, type PageRoute } from "../shell/router.ts";
import { useSession } from "../shell/session.ts";
import { useLoad } from "../shell/use-load.ts";
import { Conformance } from "./conformance.tsx";
import { Finding } from "./finding.tsx";
import { Security } from "./security.tsx";
import { Lines, Skills } from "./skills.tsx";

const EXTENSIONS = new Map([
  [SCHEMAS_URI, "Media Type Schemas"],
  [HINTS_URI, "Skill Invocation Hints"],
  [STRUCTURED_INPUT_URI, "Structured Input"],
]);

const SIGNATURES = {
  verified: { tone: "ok", icon: "shield", children: "Signature verified" },
  unverifiable: { tone: "warn", icon: "alert", children: "Signature not verified" },
  absent: { children: "Not signed" },
} as const;

/** Warnings leave a card valid. */
const isValid = ({ problems }: Pick<CardView, "problems">): boolean =>
  problems.every(({ severity }) => severity !== "error");

export function AgentView({ route }: { route: PageRoute }): VNode {
  const { agent, target } = useSession();
  const { value, error, reload } = useLoad((signal) => callApi("card", target, { signal }), [target]);
  if (!value) {
    return (
      <Page title={agent.name}>
        {error ? <ErrorState title="The card could not be read" error={error} retry={reload} /> : <Loading />}
      </Page>
    );
  }
  const tab = route.path[1] === "json" ? "json" : "";
  return (
    <Page
      title={value.card.name || agent.name}
      subtitle={<p class="description">{value.card.description}</p>}
      actions={
        <>
          <Button icon="retry" aria-label="Read the card again" onClick={reload} />
          <a class="button primary" href={href(["try"])}>
            <Icon name="chat" />
            Try this agent
          </a>
        </>
      }
    >
      {error ? <Notice tone="danger">{reasonOf(error)}</Notice> : null}
      <Tabs
        label="The card"
        tabs={[
          { label: "Overview", href: href(["agent"]), current: !tab },
          { label: "JSON", href: href(["agent", "json"]), current: !!tab },
        ]}
      />
      {tab && (
        <Card
          title="The card as it arrived"
          actions={<CopyButton text={JSON.stringify(value.json, null, 2)} label="Copy the card" />}
        >
          <JsonView value={value.json} />
        </Card>
      )}
      {/* Hidden rather than removed, so that a check that is under way goes on. */}
      <div hidden={!!tab}>
        <div class="columns">
          <div class="stack">
            {isValid(value) || <Problems {...value} />}
            <Skills card={value.card} />
            <Interfaces card={value.card} />
            {isValid(value) && <Problems {...value} />}
            <Conformance />
          </div>
          <div class="stack">
            <About {...value} />
            <Security card={value.card} />
            <Extensions card={value.card} />
          </div>
        </div>
      </div>
    </Page>
  );
}

function Problems({ problems }: Pick<CardView, "problems">): VNode | null {
  if (problems.length === 0) return null;
  return (
    <Card title="Problems with the card" flush>
      <ul class="rows">
        {problems.map(({ severity, field, problem, ...rest }) => (
          <Finding key={field + problem} serious={severity === "error"} title={problem} where={field} {...rest} />
        ))}
      </ul>
    </Card>
  );
}

function Interfaces({ card }: { card: AgentCard }): VNode {
  return (
    <Card title="Interfaces" flush>
      <ul class="rows">
        {card.supportedInterfaces.map(({ protocolBinding, protocolVersion, url, tenant }, index) => (
          <li key={index} class="interface">
            <strong>{protocolBinding}</strong>
            <Badge>{protocolVersion}</Badge>
            <code>
              {url}
              {tenant && <span class="muted"> · tenant {tenant}</span>}
            </code>
            <CopyButton text={url} label="Copy the address" />
          </li>
        ))}
        {card.supportedInterfaces.length === 0 && <li class="muted">The card lists no interface.</li>}
      </ul>
    </Card>
  );
}

function About({ card, url, signature, problems }: CardView): VNode {
  const { streaming, pushNotifications, extendedAgentCard } = card.capabilities;
  const warnings = problems.filter(({ severity }) => severity === "warning").length;
  const offers = [streaming && "Streaming", pushNotifications && "Webhooks", extendedAgentCard && "Extended card"];
  return (
    <Card title="About">
      <div class="row">
        {isValid({ problems }) ? (
          <Badge tone="ok" icon="check">
            Valid card
          </Badge>
        ) : (
          <Badge tone="danger" icon="close">
            Invalid card
          </Badge>
        )}
        {warnings > 0 && <Badge tone="warn">{counted(warnings, "warning")}</Badge>}
        <Badge {...SIGNATURES[signature.status]} />
      </div>
      <Facts
        of={{
          Signature: signature.status === "unverifiable" && signature.reason,
          "Signed by": signature.status === "verified" && (
            <code>
              {signature.key.kid} {signature.keyUrl}
            </code>
          ),
          Version: card.version,
          Provider: card.provider && (
            <>
              {card.provider.organization}
              <br />
              <OutsideLink to={card.provider.url}>{card.provider.url}</OutsideLink>
            </>
          ),
          Docs: card.documentationUrl && <OutsideLink to={card.documentationUrl}>{card.documentationUrl}</OutsideLink>,
          Offers: offers.filter(Boolean).join(", "),
          Accepts: <Lines of={card.defaultInputModes} />,
          Produces: <Lines of={card.defaultOutputModes} />,
          Icon: card.iconUrl && <code>{card.iconUrl}</code>,
          Card: <Copyable text={url} label="Copy the card's address" />,
        }}
      />
    </Card>
  );
}

function Extensions({ card }: { card: AgentCard }): VNode | null {
  if (!card.capabilities.extensions?.length) return null;
  return (
    <Card title="Extensions" flush>
      <ul class="rows">
        {card.capabilities.extensions.map(({ uri = "", description, required }) => (
          <li key={uri}>
            <div class="row">
              {EXTENSIONS.has(uri) && <h3>{EXTENSIONS.get(uri)}</h3>}
              {required && <Badge tone="warn">Required</Badge>}
            </div>
            <Copyable text={uri} label="Copy the extension's URI" />
            {description && <p class="muted small">{description}</p>}
          </li>
        ))}
      </ul>
    </Card>
  );
}
