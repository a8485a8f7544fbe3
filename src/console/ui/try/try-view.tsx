import "./try.css";
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useMemo, useState } from "preact/hooks";
import { type CardSkill, skillsOf } from "../../../client/index.ts";
import { callApi } from "../api.ts";
import { Button, Empty, ErrorState, Loading, Page } from "../design/index.ts";
import { SchemaForm } from "../forms/schema-form.tsx";
import { href, navigate, type PageRoute } from "../shell/router.ts";
import { useSession } from "../shell/session.ts";
import { useLoad } from "../shell/use-load.ts";
import { type Chat, useChat } from "./chat.ts";
import { Composer } from "./composer.tsx";
import { CredentialsForm } from "./credentials-form.tsx";
import { interfacesOf } from "./interfaces.ts";
import { Transcript } from "./transcript.tsx";

const MAX_SUGGESTIONS = 6;

/** `#/try?skill=ID&via=JSONRPC+1.0&text=...`. An address fills the view in, and never sends anything. */
export function TryView({ route: { query } }: { route: PageRoute }): VNode {
  const session = useSession();
  const chat = useChat(session.agent.id);
  const { value, error, reload } = useLoad((signal) => callApi("card", session.target, { signal }), [session.target]);
  const [showsCredentials, setShowsCredentials] = useState(false);
  // The last card stands in while it is read again, so a form that is being filled in stays.
  if (value) chat.card = value.card;
  const { card } = chat;
  const skills = useMemo(() => (card ? skillsOf(card) : []), [card]);
  const interfaces = useMemo(() => interfacesOf(card, session.agent.url), [card]);

  function choose(change: Chat["choices"]): void {
    chat.choices = { ...chat.choices, ...change };
    navigate(href(["try"], chat.choices), { replace: true });
    chat.changed();
  }
  useLayoutEffect(() => {
    chat.draft.text ||= query.get("text") ?? "";
    choose({ skill: query.get("skill") ?? chat.choices.skill, via: query.get("via") ?? chat.choices.via });
  }, [query.toString()]);
  const via = interfaces.get(chat.choices.via ?? "");
  const skill = skills.find(({ id }) => id === chat.choices.skill);
  const target = useMemo(() => ({ ...session.target, ...via }), [session.target, via]);
  useEffect(() => void (value && chat.catchUp(target)), [value]);

  function suggest({ id, input }: CardSkill, text: string | undefined): void {
    if (text) chat.draft.text = text;
    choose({ skill: id });
    if (!input) document.querySelector<HTMLElement>(".composer textarea")?.focus();
  }

  function prompt(): VNode | null {
    if (error) return <ErrorState title="The agent's card could not be read" error={error} retry={reload} />;
    if (!card) return chat.turns.length === 0 ? <Loading label="Reading the card" /> : null;
    if (skill?.input && !chat.asked && !chat.isBusy) {
      const { schema = true, mediaType } = skill.input;
      const run = (data: unknown): void => {
        chat.inputs.set(skill.id, data);
        void chat.say(target, { data, mediaType }, skill.id);
        choose({ skill: undefined });
      };
      return (
        <section key={skill.id} class="card card-body stack">
          <header class="skill-heading">
            <div>
              <h2>{skill.name}</h2>
              <p class="muted">{skill.description}</p>
            </div>
            <Button
              small
              variant="ghost"
              icon="close"
              aria-label="Close the form"
              onClick={() => choose({ skill: undefined })}
            />
          </header>
          <SchemaForm
            schema={schema}
            name="Input"
            action="Run skill"
            initial={chat.inputs.get(skill.id)}
            onSubmit={run}
          />
        </section>
      );
    }
    if (chat.turns.length > 0) return null;
    const suggestions = skills.slice(0, MAX_SUGGESTIONS).flatMap((each) => {
      const example = each.input ? undefined : each.examples?.[0];
      if (!example && !each.input) return [];
      return (
        <button key={each.id} type="button" class="suggestion" onClick={() => suggest(each, example)}>
          <strong class="truncate">{each.name}</strong>
          <span class="muted">{example ? `“${example}”` : each.description}</span>
        </button>
      );
    });
    return (
      <Empty icon="chat" title={`Talk to ${card.name}`} action={<div class="suggestions">{suggestions}</div>}>
        {card.description}
      </Empty>
    );
  }

  const actions = (
    <>
      <select
        aria-label="Binding and version"
        value={via ? chat.choices.via : ""}
        onChange={(event) => choose({ via: event.currentTarget.value })}
      >
        <option value="">Any interface</option>
        {[...interfaces.keys()].map((name) => (
          <option key={name}>{name}</option>
        ))}
      </select>
      <Button
        icon={session.target.credentials ? "check" : "lock"}
        aria-expanded={showsCredentials}
        onClick={() => setShowsCredentials(!showsCredentials)}
      >
        <span class="wide-only">Credentials</span>
      </Button>
      <Button icon="plus" disabled={chat.turns.length === 0} onClick={() => chat.reset()}>
        <span class="wide-only">New chat</span>
      </Button>
    </>
  );
  return (
    <Page title="Try" actions={actions} fill>
      {showsCredentials && <CredentialsForm card={card} onClose={() => setShowsCredentials(false)} />}
      <Transcript chat={chat} agent={card?.name ?? session.agent.name} target={target}>
        {prompt()}
      </Transcript>
      <Composer chat={chat} onSend={(parts) => chat.say(target, parts, skill?.id)}>
        {(skills.length > 1 || skills[0]?.input) && (
          <select
            aria-label="Skill"
            value={skill?.id ?? ""}
            disabled={chat.asked !== undefined}
            onChange={(event) => choose({ skill: event.currentTarget.value })}
          >
            <option value="">Any skill</option>
            {skills.map(({ id, name }) => (
              <option key={id} value={id}>
                {name}
              </option>
            ))}
          </select>
        )}
        <span class="push" />
        {(chat.unfinished || chat.isBusy) && (
          <Button variant="danger" icon="stop" onClick={() => chat.cancel(target)}>
            {chat.unfinished ? "Cancel task" : "Stop waiting"}
          </Button>
        )}
      </Composer>
    </Page>
  );
}
