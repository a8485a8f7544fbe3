/** Work that goes through REST's streams and through the bridges. */
import { Connection } from "./connection.ts";
import { echoText, sendRequest } from "./json-rpc.ts";
import { addressOf, check, streamCheck, type Workload } from "./operation.ts";

const CHUNKS = 100;
const MCP_REVISION = "2026-07-28";

export const streamRest: Workload = async ({ urls }) => {
  const { href } = await addressOf(urls, "HTTP+JSON");
  const checkStream = streamCheck(CHUNKS);
  return () => {
    const connection = new Connection(new URL(`${href.replace(/\/$/, "")}/message:stream`));
    return async () => {
      const lines = (await connection.post(sendRequest(`stream ${CHUNKS}`))).split("\n");
      checkStream(lines.filter((line) => line.startsWith("data:")).map((line) => JSON.parse(line.slice(5))));
    };
  };
};

export const sendAcp: Workload = async ({ urls: [url] }) => {
  return () => {
    const connection = new Connection(new URL(`${url}/acp/runs`));
    return async () => {
      const text = echoText();
      const body = `{"agent_name":"bench","input":[{"role":"user","parts":[{"content":"${text}"}]}]}`;
      const run = JSON.parse(await connection.post(body));
      check(run.status === "completed" && run.output[0].parts[0].content === text, "the text back", run);
    };
  };
};

export const sendMcp: Workload = async ({ urls: [url = ""] }) => {
  const headers = `accept: application/json, text/event-stream\r\nmcp-protocol-version: ${MCP_REVISION}\r\nmcp-method: tools/call\r\nmcp-name: bench\r\n`;
  const meta = JSON.stringify({
    "io.modelcontextprotocol/protocolVersion": MCP_REVISION,
    "io.modelcontextprotocol/clientInfo": { name: "bench", version: "1.0.0" },
    "io.modelcontextprotocol/clientCapabilities": {},
  });
  return () => {
    const connection = new Connection(new URL(url), headers);
    return async () => {
      const text = echoText();
      const params = `{"name":"bench","arguments":{"text":"${text}"},"_meta":${meta}}`;
      const reply = JSON.parse(
        await connection.post(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":${params}}`),
      );
      check(!reply.result?.isError && reply.result?.content[0].text.includes(text), "the text back", reply);
    };
  };
};
