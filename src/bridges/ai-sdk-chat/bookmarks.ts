/**
 * A task does not say which of its output came before which question. So each answer carries a bookmark for every
 * artifact, and a reload can put the output between the same messages as the first page did.
 */
import type { JsonObject } from "../../client/index.ts";
import { isObject } from "../../protocol/index.ts";
import type { UIPart } from "./types.ts";

type Output = Map<string, UIPart[]>;

/** A position in an artifact counts characters of text, and one for any other part. */
const lengthOf = (part: UIPart): number => (part.type === "text" ? part.text.length : 1);

function slice(parts: readonly UIPart[], from: number, to: number): UIPart[] {
  let end = 0;
  return parts.flatMap((part) => {
    const start = end;
    end += lengthOf(part);
    if (end <= from || start >= to || from >= to) return [];
    return part.type === "text" ? { ...part, text: part.text.slice(Math.max(from - start, 0), to - start) } : part;
  });
}

/** It tells an artifact that has only grown from one that was replaced. */
function checksum(parts: readonly UIPart[]): number {
  let sum = 0;
  for (const part of parts) {
    const text = part.type === "text" ? part.text : part.type === "file" ? `${part.url.length}` : JSON.stringify(part);
    for (let at = 0; at < text.length; at++) sum = (Math.imul(sum, 31) + text.charCodeAt(at)) | 0;
  }
  return sum;
}

export function bookmarksFor(output: Output): JsonObject {
  const bookmark = (parts: UIPart[]): number[] => [
    parts.reduce((sum, part) => sum + lengthOf(part), 0),
    checksum(parts),
  ];
  return Object.fromEntries([...output].map(([id, parts]) => [id, bookmark(parts)]));
}

/** Hands out a task's output piece by piece. */
export class OutputReader {
  readonly #output: Output;
  readonly #positions = new Map<string, number>();

  constructor(output: Output) {
    this.#output = output;
  }

  /** An artifact that no longer begins as its bookmark says is kept for later. */
  upTo(bookmarks: unknown): UIPart[] {
    return Object.entries(isObject(bookmarks) ? bookmarks : {}).flatMap(([id, bookmark]) => {
      const [to, sum]: unknown[] = Array.isArray(bookmark) ? bookmark : [];
      const isValid = typeof to === "number" && checksum(slice(this.#output.get(id) ?? [], 0, to)) === sum;
      return isValid ? this.#take(id, to) : [];
    });
  }

  rest(): UIPart[] {
    return [...this.#output.keys()].flatMap((id) => this.#take(id, Number.POSITIVE_INFINITY));
  }

  #take(id: string, to: number): UIPart[] {
    const from = this.#positions.get(id) ?? 0;
    this.#positions.set(id, Math.max(from, to));
    const parts = slice(this.#output.get(id) ?? [], from, to);
    const [first, ...others] = parts;
    if (from === 0 || first?.type !== "text") return parts;
    // The line breaks that set this text apart from the one before it.
    const text = first.text.replace(/^\n+/, "");
    return text ? [{ ...first, text }, ...others] : others;
  }
}
