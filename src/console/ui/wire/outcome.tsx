import type { VNode } from "preact";
import type { WireSummary } from "../api.ts";
import { Badge, counted } from "../design/index.ts";

/** The operation as the spec names it. */
export const titleOf = ({ operation }: WireSummary): string => operation.replace(/^./, (first) => first.toUpperCase());

/** How an exchange ended, and whether it broke the spec. */
export function Outcome({ of: { took, status, error, violationCount } }: { of: WireSummary }): VNode {
  const hasFailed = error !== undefined || (status ?? 0) >= 400;
  return (
    <>
      {violationCount > 0 && (
        <Badge tone="warn" icon="alert">
          {counted(violationCount, "violation")}
        </Badge>
      )}
      {took === undefined ? (
        <Badge tone="accent">Open</Badge>
      ) : (
        <Badge tone={hasFailed ? "danger" : "ok"}>{error?.code ?? status ?? "OK"}</Badge>
      )}
    </>
  );
}
