/** Addresses live in the fragment, as `#/tasks/ID?state=working`, so the console works under any path. */
import { useLayoutEffect, useState } from "preact/hooks";

export interface PageRoute {
  /** The view's name, then what it shows: `["tasks", id]`. */
  path: string[];
  query: URLSearchParams;
}

type Query = Record<string, string | undefined>;

/** The address of a view. Empty values are left out of its query. It keeps the present `agent`, unless given one. */
export function href(path: string[], query: Query = {}): string {
  const search = new URLSearchParams();
  const agent = routeOf(location.hash).query.get("agent");
  for (const [name, value] of Object.entries({ agent, ...query })) if (value) search.set(name, value);
  return `#/${path.map(encodeURIComponent).join("/")}${search.size ? `?${search}` : ""}`;
}

/** Goes to an address from `href`. With `replace`, the Back button skips the present one. */
export function navigate(address: string, { replace = false } = {}): void {
  if (replace) location.replace(address);
  else location.assign(address);
}

function routeOf(hash: string): PageRoute {
  const [, path = "", search] = /^#\/([^?]*)\??(.*)/.exec(hash) ?? [];
  const query = new URLSearchParams(search);
  try {
    return { path: path.split("/").filter(Boolean).map(decodeURIComponent), query };
  } catch {
    // A broken escape names no view.
    return { path: [path], query };
  }
}

export function useRoute(): PageRoute {
  const [route, setRoute] = useState(() => routeOf(location.hash));
  useLayoutEffect(() => {
    // The key in the printed address is read only when the page loads.
    const update = (): void =>
      location.hash.startsWith("#key=") ? location.reload() : setRoute(routeOf(location.hash));
    addEventListener("hashchange", update);
    return () => removeEventListener("hashchange", update);
  }, []);
  return route;
}
