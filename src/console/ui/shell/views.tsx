import type { VNode } from "preact";
import { AgentView } from "../agent/agent-view.tsx";
import type { IconName } from "../design/index.ts";
import { HubView } from "../hub/hub-view.tsx";
import { TaskView } from "../task/task-view.tsx";
import { InboxCount, InboxView } from "../tasks/inbox-view.tsx";
import { TasksView } from "../tasks/tasks-view.tsx";
import { TryView } from "../try/try-view.tsx";
import { WireView } from "../wire/wire-view.tsx";
import type { PageRoute } from "./router.ts";

interface View {
  /** The first segment of its address. */
  name: string;
  label: string;
  icon: IconName;
  /** Shown beside the label. */
  Count?: () => VNode | null;
  render(route: PageRoute): VNode;
}

/** The one view that needs no agent. It comes first where there is a hub. */
export const HUB_VIEW: View = {
  name: "hub",
  label: "Hub",
  icon: "search",
  render: ({ query }) => <HubView query={query} />,
};

/** In the order of the navigation. The first is the home page. */
export const VIEWS: View[] = [
  { name: "agent", label: "Agent", icon: "agent", render: (route) => <AgentView route={route} /> },
  { name: "try", label: "Try", icon: "chat", render: (route) => <TryView route={route} /> },
  {
    name: "tasks",
    label: "Tasks",
    icon: "list",
    render: ({ path: [, id], query }) => (id ? <TaskView key={id} id={id} /> : <TasksView query={query} />),
  },
  { name: "inbox", label: "Inbox", icon: "inbox", Count: InboxCount, render: () => <InboxView /> },
  { name: "wire", label: "Wire", icon: "wire", render: (route) => <WireView route={route} /> },
];
