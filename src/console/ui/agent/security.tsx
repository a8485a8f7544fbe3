import type { VNode } from "preact";
import type { AgentCard, SecurityRequirement, SecurityScheme } from "../../../client/index.ts";
import { Card, Facts } from "../design/index.ts";

/** "oauth (orders.write) and key, or mtls". */
export function requirementsInWords(alternatives: SecurityRequirement[] = []): string {
  const inWords = ({ schemes = {} }: SecurityRequirement): string =>
    Object.entries(schemes)
      .map(([name, { list }]) => (list?.length ? `${name} (${list.join(", ")})` : name))
      .join(" and ") || "nothing";
  return alternatives.map(inWords).join(", or ");
}

function factsOf(scheme: SecurityScheme): Record<string, string | undefined> {
  const { apiKeySecurityScheme: key, httpAuthSecurityScheme: http, oauth2SecurityScheme: oauth } = scheme;
  const { openIdConnectSecurityScheme: oidc, mtlsSecurityScheme: mtls } = scheme;
  const About = (key ?? http ?? oauth ?? oidc ?? mtls)?.description;
  if (key) return { Kind: "API key", In: `${key.location} ${key.name}`, About };
  if (http) return { Kind: `HTTP ${http.scheme}`, Format: http.bearerFormat, About };
  if (oidc) return { Kind: "OpenID Connect", Discovery: oidc.openIdConnectUrl, About };
  if (!oauth) return { Kind: mtls ? "Client certificate" : "Unknown", About };
  const { authorizationCode, clientCredentials, deviceCode, password, implicit } = oauth.flows;
  const tokens = authorizationCode ?? clientCredentials ?? deviceCode ?? password;
  return {
    Kind: "OAuth 2",
    Flow: Object.keys(oauth.flows).join(", "),
    "Sign-in": (authorizationCode ?? implicit)?.authorizationUrl ?? deviceCode?.deviceAuthorizationUrl,
    Tokens: tokens?.tokenUrl,
    Scopes: Object.keys((tokens ?? implicit)?.scopes ?? {}).join(", "),
    About,
  };
}

export function Security({ card }: { card: AgentCard }): VNode {
  const needs = requirementsInWords(card.securityRequirements);
  return (
    <Card title="Security" flush>
      <ul class="rows">
        <li class="muted">
          {needs ? (
            <>
              Required: <code class="plain">{needs}</code>
            </>
          ) : (
            "The card asks for no credentials."
          )}
        </li>
        {Object.entries(card.securitySchemes ?? {}).map(([name, scheme]) => (
          <li key={name} class="stack tight">
            <h3>{name}</h3>
            <Facts of={factsOf(scheme)} />
          </li>
        ))}
      </ul>
    </Card>
  );
}
