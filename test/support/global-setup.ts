import type { TestProject } from "vitest/node";
import { findPostgres, HOW_TO_INSTALL, startPostgres } from "./postgres.ts";

declare module "vitest" {
  interface ProvidedContext {
    /** The URL of the PostgreSQL server that the whole run shares. Empty where it is not installed. */
    postgres: string;
  }
}

export default async function setup(project: TestProject) {
  if (!findPostgres()) {
    const missing = `PostgreSQL is not installed, so the tests of that store cannot run. ${HOW_TO_INSTALL}`;
    if (process.env.HOLDFAST_TEST_NO_SKIP === "1") throw new Error(missing);
    project.provide("postgres", "");
    return () => console.warn(`Skipped: ${missing}`);
  }
  const server = await startPostgres({ fsync: "off", max_connections: 300 });
  project.provide("postgres", server.url);
  return () => server.close();
}
