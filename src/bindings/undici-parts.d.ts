// The two parts of undici that the client needs. Its index also loads fetch, caches, mocks and WebSocket, which takes
// longer than all the rest of a short command. These paths are not public, so package.json names one exact version.
declare module "undici/lib/dispatcher/pool.js" {
  export { Pool as default } from "undici";
}
declare module "undici/lib/core/connect.js" {
  export { buildConnector as default } from "undici";
}
