import { once } from "node:events";
import type { Server } from "node:http";
import { CliError, messageOf } from "./errors.ts";

/** Starts a server of the command's own, and gives its origin. @param flags What the names of its flags begin with. */
export async function listen(server: Server, host: string, port: number, flags = "--"): Promise<string> {
  // Node would take an empty host, as from an unset shell variable, for every interface.
  if (host.trim() === "") throw new CliError("USAGE", `${flags}host is empty`);
  await once(server.listen(port, host), "listening").catch((cause: unknown) => {
    throw new CliError("USAGE", `Cannot listen: ${messageOf(cause)}`, { hint: `Choose another ${flags}port.`, cause });
  });
  const bound = server.address();
  return `http://${host.includes(":") ? `[${host}]` : host}:${typeof bound === "object" ? bound?.port : port}`;
}
