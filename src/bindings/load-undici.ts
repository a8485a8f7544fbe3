type Undici = Pick<typeof import("undici"), "Pool" | "buildConnector">;

/**
 * What the client needs of undici. Its index also loads fetch, caches, mocks and WebSocket, which would add a quarter to
 * a short command. The two files are only a shortcut to the same exports, so a release that moves them breaks nothing.
 */
export async function loadUndici(): Promise<Undici> {
  try {
    const [pool, connect] = await Promise.all([
      import("undici/lib/dispatcher/pool.js"),
      import("undici/lib/core/connect.js"),
    ]);
    return { Pool: pool.default, buildConnector: connect.default };
  } catch {
    return import("undici");
  }
}
