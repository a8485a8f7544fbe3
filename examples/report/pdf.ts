import { createRequire } from "node:module";
import { buffer } from "node:stream/consumers";
import PDFDocument from "pdfkit";
import { COLORS, type Report } from "./content.ts";

// In points, on A4.
const LEFT = 56;
const WIDTH = 483;
const ROW = 26;
const GAP = 9;
const COLUMNS = { label: [0, 110], bar: [118, 218], amount: [340, 95], share: [438, 45] } as const;

const { resolve } = createRequire(import.meta.url);
const REGULAR = resolve("dejavu-fonts-ttf/ttf/DejaVuSansCondensed.ttf");
const BOLD = resolve("dejavu-fonts-ttf/ttf/DejaVuSansCondensed-Bold.ttf");
/** Latin, Greek and Cyrillic letters, punctuation and currency signs. Another script needs another font. */
const PRINTABLE = /^[\n -~\u00a0-\u024fΆ-ΊΌΎ-ΡΣ-ώ\u0400-\u04ff\u1e00-\u1ef9\u2010-\u2027\u20a0-\u20b5₸₹₺₽№™]*$/u;

export function fitsPdf({ title, category, unit, bars, source }: Report): boolean {
  return PRINTABLE.test([title, category, unit, source, ...bars.map(({ label }) => label)].join("").normalize());
}

/** One page, for a report that `fitsPdf`. */
export function toPdf({ title, summary, figures, category, unit, bars, source }: Report): Promise<Buffer> {
  const pdf = new PDFDocument({ size: "A4", margin: LEFT, lang: "en", info: { Title: title } });
  const style = (size: number, color: string, font = REGULAR): unknown => pdf.font(font, size).fillColor(color);
  const paragraph = (text: string, y: number): unknown => pdf.text(text.normalize(), LEFT, y, { width: WIDTH });

  function cell(column: keyof typeof COLUMNS, text: string, top: number): void {
    const [x, width] = COLUMNS[column];
    const align = column === "label" ? "left" : "right";
    pdf.text(text.normalize(), LEFT + x, top + 9.5, { width, height: 12, align, ellipsis: true });
  }
  const ruleUnder = (top: number): unknown => pdf.rect(LEFT, top + ROW, WIDTH, 0.6).fill(COLORS.rule);

  pdf.rect(LEFT, LEFT, WIDTH, 4).fill(COLORS.top);
  style(title.length > 36 ? 16 : 24, COLORS.ink, BOLD);
  paragraph(title, LEFT + 22);
  style(12, COLORS.muted);
  paragraph(summary, pdf.y + 5);

  let top = pdf.y + 20;
  const step = (WIDTH + GAP) / figures.length;
  for (const [index, { name, value }] of figures.entries()) {
    const x = LEFT + index * step;
    pdf.roundedRect(x, top, step - GAP, 58, 4).fill(COLORS.panel);
    style(9, COLORS.muted);
    pdf.text(name.normalize(), x + 13, top + 14);
    style(value.length > 13 ? 13 : 18, COLORS.ink, BOLD);
    pdf.text(value, x + 13, top + 30, { lineBreak: false });
  }

  top += 72;
  style(9, COLORS.muted);
  cell("label", category, top);
  cell("amount", unit, top);
  cell("share", "Share", top);
  ruleUnder(top);
  for (const { label, amount, share, length, color } of bars) {
    top += ROW;
    const [x, width] = COLUMNS.bar;
    if (length > 0) pdf.roundedRect(LEFT + x, top + 6.5, width * length, 14, Math.min(2, length * 100)).fill(color);
    style(10, COLORS.ink);
    cell("label", label, top);
    cell("amount", amount, top);
    style(10, COLORS.muted);
    cell("share", share, top);
    ruleUnder(top);
  }
  style(9, COLORS.muted);
  pdf.text(`Source: ${source}`.normalize(), LEFT, top + ROW + 12, { width: WIDTH, height: 36 });
  pdf.end();
  return buffer(pdf);
}
