/** MCP on this process's standard input and output. */
import { Transform } from "node:stream";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { jsonIn, longNumericId, stringifyJson, WIRE_LIMITS } from "../../protocol/index.ts";

/** The SDK parses each line itself, so long integers are put in quotes before it does. */
function withQuotedIntegers(line: Buffer): Buffer | string {
  const text = line.toString();
  const message = /\d{16}/.test(text) ? jsonIn(text) : undefined;
  // The SDK refuses such an id. In quotes it would take the call, and answer under an id that the host does not know.
  return message === undefined || longNumericId(message, text) ? line : `${stringifyJson(message)}\n`;
}

function exactLines(): Transform {
  let held: Buffer[] = [];
  let size = 0;
  return new Transform({
    transform(chunk: Buffer, _, done) {
      let start = 0;
      try {
        for (let end = chunk.indexOf("\n") + 1; end > 0; end = chunk.indexOf("\n", start) + 1) {
          this.push(withQuotedIntegers(Buffer.concat([...held, chunk.subarray(start, end)])));
          held = [];
          size = 0;
          start = end;
        }
      } catch (cause) {
        return done(new Error("A message nests too deep", { cause }));
      }
      held.push(chunk.subarray(start));
      size += chunk.length - start;
      // The SDK refuses it.
      if (size > WIRE_LIMITS.messageBytes) this.push(Buffer.concat(held.splice(0)));
      done();
    },
  });
}

/** @param onEnd Called when the input has ended, or the transport has stopped reading it, as after a message that is too large. */
export function stdioTransport(onEnd: () => void): StdioServerTransport {
  const input = process.stdin.pipe(exactLines());
  function end(): void {
    process.stdin.unpipe(input).pause();
    onEnd();
  }
  for (const event of ["end", "close", "pause"]) input.once(event, end);
  process.stdin.once("error", end);
  return new StdioServerTransport(input, process.stdout, { maxBufferSize: WIRE_LIMITS.messageBytes });
}
