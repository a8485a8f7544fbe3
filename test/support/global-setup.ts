import type { TestProject } from "vitest/node";
import { findPostgres, HOW_TO_INSTALL, startPostgres } from "./postgres.ts";

declare module "vitest" {
  interface ProvidedContext {
    /** The URL of the PostgreSQL server that the whole run shares. Empty where it is not installed. */
    postgres: string;
  }
}

export default async function setup(project: TestProject) {
  // No test, and no process that one starts, may reach a model's provider or a tracing service.
  for (const name of Object.keys(process.env))
    if (/^(OPENAI|LANGSMITH|LANGCHAIN|OTEL)_/.test(name)) delete process.env[name];
  // Empty and not absent, so that a .env file cannot set them.
  Object.assign(process.env, { OPENAI_API_KEY: "", LANGSMITH_TRACING: "", LANGCHAIN_TRACING_V2: "" });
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
