import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { AgentCard } from "../../../client/index.ts";
import { Button, Field, reasonOf } from "../design/index.ts";
import { useSession } from "../shell/session.ts";
import { headersIn, linesOf } from "../wire/header-lines.ts";

/** A field for each way in that the card names, and a token and headers for any agent. */
export function CredentialsForm({ card, onClose }: { card?: AgentCard; onClose(): void }): VNode {
  const { target, setCredentials } = useSession();
  const { token, apiKey, basic, headers } = target.credentials ?? {};
  const [problem, setProblem] = useState<string>();
  const element = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => element.current?.querySelector("input")?.focus(), []);
  const schemes = Object.entries(card?.securitySchemes ?? {}).slice(0, 20);
  const keyNames = schemes.filter(([, scheme]) => scheme.apiKeySecurityScheme).map(([name]) => name);
  const hasBasic = schemes.some(([, scheme]) => scheme.httpAuthSecurityScheme?.scheme.toLowerCase() === "basic");
  const heldKeys = new Map(typeof apiKey === "object" ? Object.entries(apiKey) : []);

  function apply(event: SubmitEvent & { currentTarget: HTMLFormElement }): void {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    const typed = (name: string): string => String(form.get(name) ?? "");
    const keys = keyNames.map((name, index) => [name, typed(`key${index}`).trim()]).filter(([, key]) => key);
    try {
      const next = {
        token:
          typed("token")
            .trim()
            .replace(/^bearer\s+/i, "") || undefined,
        apiKey: keys.length > 0 ? Object.fromEntries(keys) : undefined,
        basic: typed("username") ? { username: typed("username"), password: typed("password") } : undefined,
        headers: typed("headers").trim() ? headersIn(typed("headers")) : undefined,
      };
      setCredentials(Object.values(next).some(Boolean) ? next : undefined);
      onClose();
    } catch (error) {
      setProblem(reasonOf(error));
    }
  }
  function forget(): void {
    setCredentials(undefined);
    onClose();
  }
  const secret = (label: string, name: string, value = ""): VNode => (
    <Field key={name} label={label}>
      <input type="password" name={name} defaultValue={value} autocomplete="off" />
    </Field>
  );

  return (
    <form
      ref={element}
      class="card card-body stack credentials"
      aria-label="Credentials"
      onSubmit={apply}
      onKeyDown={({ key }) => key === "Escape" && onClose()}
    >
      <div class="credentials-fields">
        {secret("Bearer token", "token", token)}
        {keyNames.map((name, index) => secret(`API key: ${name}`, `key${index}`, heldKeys.get(name)))}
        {hasBasic && (
          <Field label="User name">
            <input name="username" defaultValue={basic?.username} autocomplete="off" />
          </Field>
        )}
        {hasBasic && secret("Password", "password", basic?.password)}
        <Field label="Other headers" error={problem}>
          <textarea
            name="headers"
            rows={1}
            placeholder="Name: value"
            defaultValue={linesOf(headers ?? {})}
            autocomplete="off"
            spellcheck={false}
          />
        </Field>
      </div>
      <div class="row">
        <Button type="submit" variant="primary">
          Use these
        </Button>
        {target.credentials && <Button onClick={forget}>Forget</Button>}
        <span class="muted small">Every view uses them. They are gone when you close or reload this page.</span>
      </div>
    </form>
  );
}
