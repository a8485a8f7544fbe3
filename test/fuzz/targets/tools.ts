/** What the CLI and the console read from files and show of other agents. */
import { deepStrictEqual, ok } from "node:assert";
import { stripVTControlCharacters } from "node:util";
import { WordWrap } from "../../../dist/cli/chat/word-wrap.js";
import { escapeControls } from "../../../dist/cli/output/terminal.js";
import { parseJsonFile } from "../../../dist/client/discovery/json-file.js";
import { safeFileName } from "../../../dist/client/messages/files.js";
import { violationsOf } from "../../../dist/conformance/violations.js";
import { decodeReply } from "../../../dist/protocol/decode.js";
import { Task } from "../../../dist/protocol/schema.js";
import { NOTHING, readMarkdown } from "../../../src/console/ui/content/markdown-reading.ts";
import { headersIn, linesOf } from "../../../src/console/ui/wire/header-lines.ts";
import { fieldFor } from "../../../src/forms/index.ts";
import { documents, texts } from "../mutations.ts";
import { flatSchema, schema, task } from "../seeds.ts";
import type { Targets } from "../target.ts";

const MARKDOWN =
  "# Title\n\nSome *stress*, __weight__, `code`, ~~less~~, <b>HTML</b> &amp; a [link](https://a.test 'A') to a@b.test.\n\n" +
  "> - [x] ![image][ref]\n>   1. www.a.test\n\n| a | b |\n|---|:-:|\n| 1 | 2 |\n\n```js\ncode\n```\n\n[ref]: https://a.test\n";

export const targets: Targets = {
  "JSON files": {
    inputs: texts(['\ufeff{\r\n  "a": [1, "b\\"//"],\r\n  "c": {}\r\n}\r\n'], { tokens: [", ", "//", "/*"] }),
    read: (text) => parseJsonFile(Buffer.from(text)),
    // A file may hold a secret, so the message never quotes it.
    refuses:
      /^SyntaxError: (it is empty|(it has a (trailing comma|comment)|its JSON is broken)( at line \d+, column \d+)?)$/,
  },
  "text for a terminal": {
    inputs: texts(["plain \x1b[31mred\x1b]0;title\x07\r\n東京\ttab"], {
      tokens: ["\x9b", "\u2066", "\u200b"],
      longest: 50_000,
    }),
    read: escapeControls,
    holds(text) {
      ok(!/[\p{Cc}\u202e\u2066]/u.test(text.replace(/[\t\n]/g, "")));
      const visible = (shown: string) => stripVTControlCharacters(shown).replace(/\s/g, "");
      deepStrictEqual(visible(new WordWrap().next(text, 20)), visible(text));
    },
  },
  "file names": {
    inputs: texts(["../a/report 1.pdf", "C:\\con.txt"], { tokens: ["nul", ". "] }),
    read: safeFileName,
    holds: (name) => ok(/^[^. -]/.test(name) && !/[/\\:\p{C}]|[. ]$/u.test(name) && [...name].length <= 61),
  },
  "header lines": {
    inputs: texts(["A2A-Version: 1.0\r\nAuthorization:Bearer a:b\n"]),
    read: headersIn,
    refuses: /^SyntaxError: Line \d+/,
    holds: (headers) => deepStrictEqual(headersIn(linesOf(headers)), headers),
  },
  Markdown: {
    inputs: texts([MARKDOWN], {
      tokens: ["*a ", "**", "[a](", "![", "<a ", "`", "~", "> ", "- ", "\n\n"],
      longest: 190_000,
    }),
    read: (text) => readMarkdown(text.replace(/\r\n?/g, "\n"), NOTHING),
    // What was not read is shown as it is.
    holds: (reading, text) => ok(text.replace(/\r\n?/g, "\n").startsWith(reading.text)),
    cases: ["a *b".repeat(45_000), `> - ${"_".repeat(134_000)}\udc00${"_".repeat(55_000)}x]`],
  },
  "JSON Schemas as forms": {
    inputs: documents([schema, flatSchema]),
    read: (json) => fieldFor(JSON.parse(json), JSON.parse(json)),
    holds: ({ kind }) => ok(kind),
  },
  "conformance checks": {
    inputs: documents([task]),
    read: (json) => violationsOf("getTask", JSON.parse(json)),
    holds: (violations, json) => violations.length > 0 || decodeReply(Task, JSON.parse(json)),
  },
};
