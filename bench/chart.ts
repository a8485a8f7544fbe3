/** Draws the races against the official SDK that have a target, as SVG. */
import { format, type Result } from "./report.ts";

const [LEFT, WIDTH, TOP, ROW] = [330, 440, 50, 20];
const TICKS = [0.5, 1, 2, 5, 10, 20, 50];
const [LEAST, MOST] = [0.5, 50];

function xOf(ratio: number): number {
  const within = Math.min(Math.max(ratio, LEAST), MOST);
  return Math.round(LEFT + (WIDTH * Math.log(within / LEAST)) / Math.log(MOST / LEAST));
}

function line(x1: number, y1: number, x2: number, y2: number, stroke: string, width: number): string {
  return `<line x1="${x1}" y1="${y1}" x2="${x2}" y2="${y2}" stroke="${stroke}" stroke-width="${width}"/>`;
}

function text(x: number, y: number, anchor: string, words: string): string {
  return `<text x="${x}" y="${y}" text-anchor="${anchor}">${words}</text>`;
}

export function chart(node: string, results: readonly Result[]): string {
  const races = results.flatMap(({ name, unit, ratio, target, met, official }) => {
    const faster = (value: number): number => (unit === "ms" ? 1 / value : value);
    return ratio && target && official ? { name, met, ratio: faster(ratio.median), target: faster(target) } : [];
  });
  const bottom = TOP + races.length * ROW;
  const marks = [
    `<title>How many times as fast Holdfast is as the official SDK</title>`,
    `<rect width="100%" height="100%" fill="#fff"/>`,
    text(10, 18, "start", `Times as fast as the official SDK, on Node ${node}. A black mark is the target.`),
    ...TICKS.flatMap((tick) => [
      line(xOf(tick), TOP - 6, xOf(tick), bottom, "#ddd", 1),
      text(xOf(tick), TOP - 10, "middle", `${tick}x`),
    ]),
    ...races.flatMap(({ name, met, ratio, target }, index) => {
      const y = TOP + (index + 0.5) * ROW;
      return [
        text(LEFT - 8, y + 4, "end", name),
        line(xOf(1), y, xOf(ratio), y, met ? "#2f6fb3" : "#d9822b", 12),
        line(xOf(target), y - 8, xOf(target), y + 8, "#000", 2),
        text(xOf(Math.max(ratio, target)) + 6, y + 4, "start", `${format(ratio)}x`),
      ];
    }),
  ];
  const size = `viewBox="0 0 ${LEFT + WIDTH + 50} ${bottom + 10}"`;
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="12">\n${marks.join("\n")}\n</svg>\n`;
}
