/** Steps of one name are matched to the journal by their order. Each also records where it ran, in case that order ever differs. */
import type { LangGraphRunnableConfig } from "@langchain/langgraph";

/** A node's path through subgraphs, and its number at each `Send` on the way, which tells it from its siblings. */
export interface Place {
  readonly path: string;
  readonly sends?: string;
}

export const OUTERMOST: Place = { path: "" };

/** The place of the node that runs with this config, or whose router does. */
export function placeIn(graph: Place, name: string, { metadata }: LangGraphRunnableConfig): Place {
  const [, index] = [metadata?.langgraph_path].flat();
  return {
    path: `${graph.path}/${name}`,
    sends: typeof index === "number" ? `${graph.sends ?? ""}/${index}` : graph.sends,
  };
}

/** @param paths Those of all the graph's nodes. Any other is from before a deploy that has renamed a subgraph. */
export function checkPlace(recorded: Place, own: Place, paths: ReadonlySet<string>): void {
  if (recorded.sends === own.sends && (recorded.path === own.path || !paths.has(recorded.path))) return;
  throw new Error(
    `A replay began parallel nodes in another order, so ${own.path} got the result of another. Does the graph await a callback that does I/O?`,
  );
}
