import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { AgentEntry, CallTarget, Credentials, Overview } from "../api.ts";

/** What every view knows. Views are made afresh when another agent is chosen. */
export interface ViewContext {
  readonly overview: Overview;
  readonly agent: AgentEntry;
  /** The agent, with the credentials typed for it. It is the same object until those change. */
  readonly target: CallTarget;
  /** For every view, and in memory only. */
  setCredentials(credentials: Credentials | undefined): void;
}

export const SessionContext = createContext<ViewContext | undefined>(undefined);

export function useSession(): ViewContext {
  const session = useContext(SessionContext);
  if (!session) throw new Error("A view was rendered outside the shell");
  return session;
}
