/** Inputs made by damaging valid ones. Each is a string, with bytes spelled in Latin-1. */
import fc from "fast-check";

/** A run of this length takes a linear parser milliseconds, and a quadratic one minutes. */
const LONG = 400_000;

/** `String` and `Number` throw on it. */
export const UNPRINTABLE = '{"toString":0,"valueOf":0}';

const TOKENS = [
  ..." \t\n\r\0\"'\\/.,:;=?#%@&+-*_|<>()[]{}0a\x1b\x7f\x80\xff\u2028\u202e\ufeff\ufffd",
  ...["\ud800", "\udc00", "😀", "İ", "\u0301\u0323", "\r\n", "..", "%ff", "%00", "%2F", "\\u0000", "\\ud800", "*/"],
  ...["__proto__", "constructor", "1e999", "-1", "4294967296", "9".repeat(400), "\xff\xff\xff\xff\x0f"],
];
const KEYS = ["__proto__", "constructor", "toString", "valueOf", "toJSON", "length", "", "0", "\0", "\ud800", "$ref"];
const VALUES = [
  ...["null", "true", "false", "0", "-0", "-1", "0.5", "1e999", "2147483648", "9007199254740993", "1e-999"],
  ...["[]", "{}", "[null]", "[[]]", "[{}]", '[""]', '{"":null}', '{"length":1e9}', '{"$ref":"#"}'],
  ...[UNPRINTABLE, '[{"toString":0}]', '{"__proto__":{"polluted":true}}'],
  '{"constructor":{"prototype":{"polluted":true}}}',
  ...KEYS.map((key) => JSON.stringify(key)),
];

const SWEEP = ["null", "1e999", '"\\ud800 %ff"', "[null]", UNPRINTABLE];

const often = <T>(weight: number, arbitrary: fc.Arbitrary<T>) => ({ weight, arbitrary });
const place = fc.noBias(fc.nat(99_999));
const length = (longest: number) =>
  fc.noBias(
    fc.oneof(often(12, fc.constant(0)), often(3, fc.constantFrom(130, 300, 5000)), often(1, fc.constant(longest))),
  );
const repeated = (piece: string, size: number) => piece.repeat(Math.max(1, size / (piece.length || 1)));

/** Cuts some characters, and puts a token, a random byte or a run of their own in their place. */
function edit(tokens: string[], longest: number) {
  const token = fc.oneof(
    often(3, fc.constantFrom(...tokens, ...TOKENS)),
    often(
      1,
      fc.nat(255).map((byte) => String.fromCharCode(byte)),
    ),
    often(2, fc.integer({ min: 1, max: 12 })),
    often(1, fc.constant("")),
  );
  return fc
    .tuple(place, fc.constantFrom(0, 0, 0, 1, 1, 4, 9999), token, length(longest))
    .map(([where, cut, put, size]) => (text: string) => {
      const at = Math.floor((where * (text.length + 1)) / 100_000);
      const piece = typeof put === "number" ? text.slice(at, at + put) : put;
      return text.slice(0, at) + repeated(piece, size) + text.slice(at + cut);
    });
}

export interface Inputs {
  seeds: string[];
  damaged: fc.Arbitrary<string>;
  /** Each value of each seed, replaced in turn by a few that chance would take long to put there. */
  swept?(): string[];
}

/** `tokens` are those that mean something in the format. `longest` is for what a limit bounds before it is parsed. */
export function texts(seeds: string[], { tokens = [] as string[], longest = LONG } = {}): Inputs {
  const edits = fc.array(edit(tokens, longest), { minLength: 1, maxLength: 4 });
  const damaged = fc.tuple(fc.constantFrom(...seeds), edits);
  return { seeds, damaged: damaged.map(([seed, all]) => all.reduce((text, apply) => apply(text), seed)) };
}

export const spelled = (bytes: Uint8Array) => Buffer.from(bytes).toString("latin1");
export const bytesOf = (input: string) => Buffer.from(input, "latin1");

/** A key and the JSON of its value. An array ignores the key. */
type Member = [key: string, json: string];
type Change = (member: Member, all: Member[]) => Member[];

function membersOf(value: unknown, key = ""): Member[] {
  const inner = typeof value === "object" && value ? Object.entries(value) : [];
  return [...inner.flatMap(([name, each]) => membersOf(each, name)), [key, JSON.stringify(value)]];
}

function changes(tokens: string[]): fc.Arbitrary<Change> {
  const key = fc.constantFrom(...KEYS);
  const value = fc.constantFrom(...VALUES);
  const other = (all: Member[], at: number) => all[at % all.length];
  const change = <T>(drawn: fc.Arbitrary<T>, apply: (drawn: T, member: Member, all: Member[]) => Member[]) =>
    drawn.map(
      (it): Change =>
        (member, all) =>
          apply(it, member, all),
    );
  const replaced = change(value, (json, [name]) => [[name, json]]);
  const edited = change(edit(tokens, LONG), (apply, [name, json]) => [
    json[0] === '"' ? [name, JSON.stringify(apply(JSON.parse(json)))] : [apply(name), json],
  ]);
  return fc.oneof(
    often(3, replaced),
    often(3, edited),
    often(
      1,
      fc.constant(() => []),
    ),
    ...[
      change(key, (name, [, json]) => [[name, json]]),
      change(fc.tuple(key, value), (added, member) => [member, added]),
      change(place, (at, member, all) => [member, other(all, at)]),
      change(place, (at, [name], all) => [[name, other(all, at)[1]]]),
      change(length(LONG), (size, [name, json]) =>
        Array.from({ length: 2 + size / (name.length + json.length + 4) }, (_, n) => [n ? name + n : name, json]),
      ),
      change(fc.tuple(fc.boolean(), length(LONG)), ([isArray, size], [name, json]) => {
        const [open, close] = isArray ? "[]" : [`{${JSON.stringify(name.slice(0, 20))}:`, "}"];
        const depth = 1 + size / (open.length + 1);
        return [[name, open.repeat(depth) + json + close.repeat(depth)]];
      }),
    ].map((each) => often(1, each)),
  );
}

function rewritten(seed: unknown, all: Member[], planned: [number, Change][]): string {
  const plan = new Map(planned.map(([at, change]) => [at % all.length, change]));
  let visited = 0;
  function write(key: string, value: unknown): Member[] {
    let json = JSON.stringify(value);
    if (typeof value === "object" && value) {
      const members = Object.entries(value).flatMap(([name, each]) => write(name, each));
      json = Array.isArray(value)
        ? `[${members.map(([, each]) => each)}]`
        : `{${members.map(([name, each]) => `${JSON.stringify(name)}:${each}`)}}`;
    }
    return plan.get(visited++)?.([key, json], all) ?? [[key, json]];
  }
  return write("", seed)[0]?.[1] ?? "null";
}

/** Always JSON, with values replaced, dropped, moved, multiplied and nested. */
export function documents(given: unknown[], { tokens = [] as string[] } = {}): Inputs {
  const seeds: unknown[] = JSON.parse(JSON.stringify(given));
  const members = seeds.map((seed) => membersOf(seed));
  const plan = fc.array(fc.tuple(place, changes(tokens)), { minLength: 1, maxLength: 4 });
  return {
    seeds: seeds.map((seed) => JSON.stringify(seed)),
    swept: () =>
      seeds.flatMap((seed, index) =>
        members[index].flatMap((_, at) =>
          SWEEP.map((json) => rewritten(seed, members[index], [[at, ([key]) => [[key, json]]]])),
        ),
      ),
    damaged: fc
      .tuple(place, plan)
      .map(([at, all]) => rewritten(seeds[at % seeds.length], members[at % seeds.length], all)),
  };
}

/** Documents, of which some are damaged as text and so no longer JSON. */
export function bodies(seeds: unknown[]): Inputs {
  const whole = documents(seeds);
  return { ...whole, damaged: fc.oneof(often(5, whole.damaged), often(1, texts(whole.seeds).damaged)) };
}
