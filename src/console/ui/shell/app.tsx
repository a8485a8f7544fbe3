import "./shell.css";
import type { VNode } from "preact";
import { useErrorBoundary } from "preact/hooks";
import { Empty, ErrorState, Icon, Page } from "../design/index.ts";
import logo from "./logo.svg";
import { href, type Route, useRoute } from "./router.ts";
import { ThemeSwitch } from "./theme.tsx";
import { VIEWS } from "./views.tsx";

export function App(): VNode {
  const route = useRoute();
  const current = route.path[0] ?? VIEWS[0]?.name;
  return (
    <div class="shell">
      <header class="brand">
        <img src={logo} alt="" width={24} height={24} />
        <strong>Holdfast</strong>
        <ThemeSwitch />
      </header>
      <nav class="nav" aria-label="Views">
        {VIEWS.map(({ name, label, icon }) => (
          <a key={name} href={href([name])} aria-current={name === current ? "page" : undefined}>
            <Icon name={icon} />
            {label}
          </a>
        ))}
      </nav>
      <main key={current}>
        <CurrentView name={current} route={route} />
      </main>
    </div>
  );
}

function CurrentView({ name, route }: { name?: string; route: Route }): VNode {
  const [error, retry] = useErrorBoundary();
  if (error) return <ErrorState title="This view could not be shown" error={error} retry={retry} />;
  return (
    VIEWS.find((view) => view.name === name)?.render(route) ?? (
      <Page title="Not found">
        <Empty title="The console has no view at this address" />
      </Page>
    )
  );
}
