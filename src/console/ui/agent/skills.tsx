import type { VNode } from "preact";
import { type AgentCard, type CardSkill, skillsOf, type TypedMode } from "../../../client/index.ts";
import { Badge, Card, Facts } from "../design/index.ts";
import { href } from "../shell/router.ts";
import { SchemaOutline } from "./schema-outline.tsx";
import { requirementsInWords } from "./security.tsx";

export function Skills({ card }: { card: AgentCard }): VNode {
  const skills = skillsOf(card);
  return (
    <Card title="Skills" flush>
      <ul class="rows">
        {skills.map((skill, index) => (
          <Skill key={index} {...skill} />
        ))}
        {skills.length === 0 && <li class="muted">The card lists no skill.</li>}
      </ul>
    </Card>
  );
}

function Skill({ id, name, description, tags, examples, input, output, ...skill }: CardSkill): VNode {
  return (
    <li class="skill stack tight">
      <div class="row">
        <h3>{name}</h3>
        {name !== id && <code class="muted">{id}</code>}

        {tags.map((tag) => (
          <Badge key={tag}>{tag}</Badge>
        ))}
        <a class="button small push" href={href(["try"], { skill: id })} aria-label={`Try ${name}`}>
          Try
        </a>
      </div>
      <p class="description">{description}</p>
      {examples?.map((example) => (
        <p key={example} class="example">
          {example}
        </p>
      ))}
      <Facts
        of={{
          Needs: requirementsInWords(skill.securityRequirements),
          Accepts: modesOf(input, skill.inputModes),
          Produces: modesOf(output, skill.outputModes),
        }}
      />
    </li>
  );
}

function modesOf(typed: TypedMode | undefined, all: string[] = []): VNode | undefined {
  if (typed?.schema !== undefined)
    return <SchemaOutline schema={typed.schema} mediaTypes={all.length ? all : [typed.mediaType]} />;
  return all.length || typed?.url ? <Lines of={typed?.url ? [...all, typed.url] : all} /> : undefined;
}

/** Media types and the like, one on each line. */
export function Lines({ of }: { of: readonly string[] }): VNode {
  return <code class="words">{of.join("\n")}</code>;
}
