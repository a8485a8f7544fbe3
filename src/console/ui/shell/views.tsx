import type { VNode } from "preact";
import type { IconName } from "../design/index.ts";
import { TryView } from "../try/try-view.tsx";
import { WireView } from "../wire/wire-view.tsx";
import type { Route } from "./router.ts";

interface View {
  /** The first segment of its address. */
  name: string;
  label: string;
  icon: IconName;
  /** Shown beside the label. */
  Count?: () => VNode | null;
  render(route: Route): VNode;
}

/** In the order of the navigation: agent, try, tasks, inbox, wire. The first is the home page. */
export const VIEWS: View[] = [
  { name: "try", label: "Try", icon: "chat", render: (route) => <TryView route={route} /> },
  { name: "wire", label: "Wire", icon: "wire", render: (route) => <WireView route={route} /> },
];
