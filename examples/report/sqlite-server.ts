/** An ordinary MCP server on stdio, which knows nothing of A2A. It reads a SQLite database of made-up sales. */
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import Database from "better-sqlite3";
import { z } from "zod";

const database = new Database(":memory:").exec(`
  CREATE TABLE sales AS
  WITH
    months (number, month, season) AS (VALUES
      (1, 'January', 0.61), (2, 'February', 0.66), (3, 'March', 0.87), (4, 'April', 1.04),
      (5, 'May', 1.29), (6, 'June', 1.47), (7, 'July', 1.38), (8, 'August', 1.21),
      (9, 'September', 1.02), (10, 'October', 0.83), (11, 'November', 0.91), (12, 'December', 1.12)),
    regions (region, size) AS (VALUES ('North', 31), ('South', 22), ('East', 14), ('West', 26), ('Overseas', 9)),
    products (product, price, demand) AS (VALUES
      ('Tents', 289, 1.3), ('Backpacks', 119, 2.4), ('Sleeping bags', 139, 1.6), ('Ropes & harnesses', 94, 1.8),
      ('Stoves <1 kg', 59, 2.1), ('Headlamps', 34, 2.7), ('Maps', 12, 3.2))
  SELECT number, month, region, product, round(season * size * demand) * price AS revenue
  FROM months, regions, products;
  PRAGMA query_only = ON;
`);

// The caller picks a query and never writes SQL: even a SELECT can run for ever.
const QUERIES = {
  month: "SELECT month AS label, sum(revenue) AS value FROM sales GROUP BY number, label ORDER BY number",
  region: "SELECT region AS label, sum(revenue) AS value FROM sales GROUP BY label ORDER BY value DESC",
  product: "SELECT product AS label, sum(revenue) AS value FROM sales GROUP BY label ORDER BY value DESC",
};

serveStdio(() => {
  const server = new McpServer({ name: "sales", version: "1.0.0" });
  server.registerTool(
    "revenue",
    {
      description: "Sums the revenue of 2026 in EUR, by month, region or product",
      inputSchema: z.object({ by: z.enum(["month", "region", "product"]) }),
      outputSchema: z.object({ rows: z.array(z.object({ label: z.string(), value: z.number() })) }),
      annotations: { readOnlyHint: true },
    },
    ({ by }) => {
      const result = { rows: database.prepare(QUERIES[by]).all() };
      return { content: [{ type: "text", text: JSON.stringify(result) }], structuredContent: result };
    },
  );
  return server;
});
