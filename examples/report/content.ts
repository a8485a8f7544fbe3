/** What a report says, whatever its format. */
import { z } from "zod";

/** Its limits are what fits on one page. */
export const ReportInput = z.object({
  title: z.string().min(1).max(80),
  source: z.string().max(120).describe("Where the figures come from"),
  category: z.string().min(1).max(20).describe("What each row is, such as Region"),
  unit: z.string().min(1).max(5),
  rows: z
    .array(z.object({ label: z.string().max(60), value: z.number().min(0).max(1e10) }))
    .min(1)
    .max(18),
});

export interface Bar {
  label: string;
  amount: string;
  share: string;
  /** From 0 to 1. */
  length: number;
  color: string;
}

export interface Report extends Omit<z.infer<typeof ReportInput>, "rows"> {
  summary: string;
  figures: { name: string; value: string }[];
  bars: Bar[];
}

export const COLORS = {
  ink: "#17252e",
  muted: "#586872",
  rule: "#dde4e8",
  panel: "#f2f6f7",
  top: "#0b6b78",
  bar: "#86bcc4",
};

const percent = new Intl.NumberFormat("en", { style: "percent", minimumFractionDigits: 1 }).format;

export function compose({ rows, ...heading }: z.infer<typeof ReportInput>): Report {
  const values = rows.map(({ value }) => value);
  const total = values.reduce((sum, value) => sum + value);
  const highest = Math.max(...values);
  const digits = values.every(Number.isInteger) ? 0 : 2;
  const amount = new Intl.NumberFormat("en", { minimumFractionDigits: digits, maximumFractionDigits: digits }).format;
  const [leader, ...tied] = rows.filter(({ value }) => value === highest);
  const share = (value: number): string => percent(value / (total || 1));
  return {
    ...heading,
    summary: tied.length
      ? `${tied.length + 1} share first place, each with ${share(highest)} of the total.`
      : `First place goes to ${leader?.label}, with ${share(highest)} of the total.`,
    figures: Object.entries({ Total: total, Average: total / rows.length, Highest: highest }).map(([name, value]) => ({
      name: `${name}, ${heading.unit}`,
      value: amount(value),
    })),
    bars: rows.map(({ label, value }) => ({
      label,
      amount: amount(value),
      share: share(value),
      length: value / (highest || 1),
      color: value === highest ? COLORS.top : COLORS.bar,
    })),
  };
}
