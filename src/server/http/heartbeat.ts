/** A comment in an event stream, sent well within the half minute after which some proxies drop a silent one. */
export const HEARTBEAT = { frame: ": heartbeat\n\n", every: 15_000 } as const;
