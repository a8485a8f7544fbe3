/** The features whose packages are optional peers, and what to say to someone who lacks them. */

const PACKAGES = {
  MCP: "@modelcontextprotocol/client @modelcontextprotocol/server @hono/node-server",
  NATS: "@nats-io/transport-node@3",
  // It depends on each of the OpenTelemetry packages that are imported. Its later versions need Node 22, and lack one.
  "Exporting telemetry": "@opentelemetry/sdk-node@0.223",
};

/** A feature was used without its optional packages. Trying again cannot help. */
export class MissingPackageError extends TypeError {}

/** Gives what `loading` imports. @throws MissingPackageError, with the command that installs what is missing. */
export function optional<T>(feature: keyof typeof PACKAGES, loading: Promise<T>): Promise<T> {
  return loading.catch((cause: unknown) => {
    if (!String(Object(cause).code).endsWith("MODULE_NOT_FOUND")) throw cause;
    const message = `${feature} needs optional packages. Where Holdfast is installed, run: npm install ${PACKAGES[feature]}`;
    throw new MissingPackageError(message, { cause });
  });
}
