import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";
import { connect } from "holdfast-a2a";
import { expect, onTestFinished, test } from "vitest";
import { echo, served } from "../support/served.ts";
import { mockServer } from "./mock-agent.ts";

async function downloadOf(encoding, body, options) {
  const files = await mockServer(({ response }) => response.writeHead(200, { "content-encoding": encoding }).end(body));
  const client = await connect((await served(echo)).url);
  onTestFinished(client.close);
  return Buffer.from(await client.download(`${files.url}/report.csv`, options)).toString();
}

test.each([
  ["gzip", gzipSync],
  ["deflate", deflateSync],
  ["br", brotliCompressSync],
])("a file that is stored with the encoding %s is downloaded as its content", async (encoding, compress) => {
  expect(await downloadOf(encoding, compress("a,b"))).toBe("a,b");
});

test("its limit counts the bytes after decompression, and a cut file is an error", async () => {
  const large = gzipSync(Buffer.alloc(1 << 22));
  await expect(downloadOf("gzip", large, { maxBytes: 1 << 20 })).rejects.toMatchObject({ code: "TOO_LARGE" });
  await expect(downloadOf("gzip", large.subarray(0, 100))).rejects.toThrow("unexpected end of file");
});
