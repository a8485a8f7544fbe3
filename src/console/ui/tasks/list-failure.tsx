import type { VNode } from "preact";
import { ApiError } from "../api.ts";
import { Empty, ErrorState, reasonOf } from "../design/index.ts";
import { href } from "../shell/router.ts";

export function ListFailure({ error, retry }: { error: unknown; retry: () => void }): VNode {
  if (!(error instanceof ApiError && error.code === "UNAUTHENTICATED"))
    return <ErrorState title="The tasks could not be listed" error={error} retry={retry} />;
  return (
    <Empty
      icon="lock"
      title="The agent needs credentials"
      action={
        <a class="button" href={href(["try"])}>
          Enter them in Try
        </a>
      }
    >
      {reasonOf(error)}
    </Empty>
  );
}
