import "./hub.css";
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { callApi, type HubQuery, type Listing } from "../api.ts";
import { Badge, Button, Card, counted, Empty, ErrorState, Icon, Loading, Page } from "../design/index.ts";
import { href, navigate, type PageRoute } from "../shell/router.ts";
import { useLoad } from "../shell/use-load.ts";

const FIELDS = ["text", "tag", "skill", "accepts", "produces"] as const;
/** Of an agent's tags, and of its skills. */
const MAX_SHOWN = 8;

/** Only a search knows media types, so they count only beside words. */
function queryIn(source: URLSearchParams | FormData): HubQuery {
  const [text, tag, skill, accepts, produces] = FIELDS.map(
    (name) => String(source.get(name) ?? "").trim() || undefined,
  );
  return text ? { text, tag, skill, accepts, produces } : { tag, skill };
}

export function HubView({ query: address }: Pick<PageRoute, "query">): VNode {
  const query = queryIn(address);
  const token = address.get("page") || undefined;
  const first = href(["hub"], query);
  const {
    value: page,
    error,
    reload,
  } = useLoad((signal) => callApi("browse", { ...query, page: token }, { signal }), [first, token]);

  function content(): VNode {
    if (error) return <ErrorState title="The hub could not be read" error={error} retry={reload} />;
    if (!page) return <Loading />;
    if (page.listings.length > 0)
      return (
        <ul class="rows">
          {page.listings.map((listing) => (
            <Row key={listing.id} listing={listing} query={query} />
          ))}
        </ul>
      );
    return token || Object.values(query).some(Boolean) ? (
      <Empty
        icon="search"
        title="No agent matches"
        action={
          <a class="button" href={href(["hub"])}>
            Show all agents
          </a>
        }
      />
    ) : (
      <Empty icon="agent" title="No agents yet">
        Add one with <code>holdfast serve --register</code>. A hub shows a caller only the agents that it may use.
      </Empty>
    );
  }

  return (
    <Page title="Hub" subtitle="Find an agent, then read its card, try it or see its tasks.">
      <SearchForm query={query} onRepeat={reload} />
      <Card flush>{content()}</Card>
      {page && page.listings.length > 0 && (
        <nav class="row" aria-label="Pages">
          <span class="muted small">
            {page.total === undefined ? "The best match first" : counted(page.total, "agent")}
          </span>
          <span class="row push">
            {token && (
              <a class="button small" href={first}>
                <Icon name="left" />
                First
              </a>
            )}
            {page.next && (
              <a class="button small" href={href(["hub"], { ...query, page: page.next })}>
                Next
                <Icon name="right" />
              </a>
            )}
          </span>
        </nav>
      )}
    </Page>
  );
}

function SearchForm({ query, onRepeat }: { query: HubQuery; onRepeat(): void }): VNode {
  const [text, setText] = useState(query.text ?? "");
  useEffect(() => setText(query.text ?? ""), [query.text]);
  function search(event: SubmitEvent & { currentTarget: HTMLFormElement }): void {
    event.preventDefault();
    const address = href(["hub"], queryIn(new FormData(event.currentTarget)));
    if (address === location.hash) onRepeat();
    else navigate(address);
  }
  const filter = (name: keyof HubQuery, label: string, example?: string): VNode => {
    const needsWords = example !== undefined && text.trim() === "";
    return (
      <input
        key={name + query[name]}
        name={name}
        aria-label={label}
        placeholder={example ? `${label}, as ${example}` : label}
        defaultValue={query[name]}
        disabled={needsWords}
        title={needsWords ? "Type some words to search by media type" : undefined}
      />
    );
  };
  return (
    <search>
      <form class="hub-search" onSubmit={search}>
        <input
          type="search"
          name="text"
          aria-label="Search the hub"
          placeholder="What do you need done?"
          value={text}
          onInput={({ currentTarget }) => setText(currentTarget.value)}
        />
        {filter("tag", "Tag")}
        {filter("skill", "Skill ID")}
        {filter("accepts", "Accepts", "image/png")}
        {filter("produces", "Produces", "text/*")}
        <Button type="submit" variant="primary" icon="search">
          Search
        </Button>
      </form>
    </search>
  );
}

function Row({ listing, query }: { listing: Listing; query: HubQuery }): VNode {
  const { id: agent, name, description, version, url, tags, skills } = listing;
  const filters = (field: "tag" | "skill", values: readonly string[]): VNode[] =>
    [...new Set(values)].slice(0, MAX_SHOWN).map((value) => (
      <a
        key={field + value}
        class={`badge tone-${field === "skill" ? "accent" : "neutral"}`}
        title={`Only agents with this ${field}`}
        href={href(["hub"], { ...query, [field]: value })}
      >
        {value}
      </a>
    ));
  return (
    <li class="listing stack tight">
      <div class="row">
        <h2>
          <a href={href(["agent"], { agent })}>{name || "Unnamed agent"}</a>
        </h2>
        {version && <span class="muted small">{version}</span>}
        {listing.isSigned && (
          <Badge tone="ok" icon="shield">
            Verified by the hub
          </Badge>
        )}
        {listing.isDown && (
          <Badge tone="danger" icon="alert">
            Not answering
          </Badge>
        )}
        <a class="button small push" aria-label={`Try ${name}`} href={href(["try"], { agent })}>
          <Icon name="chat" />
          Try
        </a>
      </div>
      {description && <p class="muted">{description}</p>}
      {listing.isElsewhere && <p class="muted small">Outside the hub, at {url}</p>}
      {skills.length + tags.length > 0 && (
        <div class="row">
          {filters("skill", skills)}
          {filters("tag", tags)}
        </div>
      )}
    </li>
  );
}
