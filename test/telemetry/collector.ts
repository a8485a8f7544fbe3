// A loopback server that stands for an OTLP collector, and for the receiver of webhooks.
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";

export async function startCollector({ answers = true } = {}) {
  const posts = [];
  const server = createServer(async (request, response) => {
    const body = await buffer(request).catch(() => undefined);
    if (body) posts.push({ path: request.url, headers: request.headers, body: body.toString() });
    if (answers) response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  const textAt = (attributes, name) => attributes.find(({ key }) => key === name)?.value.stringValue;
  return {
    url,
    posts,
    env: { OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_EXPORTER_OTLP_PROTOCOL: "http/json", OTEL_BSP_SCHEDULE_DELAY: "10" },
    /** Those that came as JSON, each with a `label` of its service and its name. */
    spans: () =>
      posts
        .flatMap(({ path, body }) => (path === "/v1/traces" ? JSON.parse(body).resourceSpans : []))
        .flatMap(({ resource, scopeSpans }) =>
          scopeSpans
            .flatMap(({ spans }) => spans)
            .map((span) => ({ ...span, label: `${textAt(resource.attributes, "service.name")}: ${span.name}` })),
        ),
  };
}
