import { html, raw } from "hono/html";
import { type Bar, COLORS, type Report } from "./content.ts";

const STYLE = `
  body { max-width: 46rem; margin: 3rem auto; padding: 0 1.25rem; color: ${COLORS.ink}; background: #fff;
    font: 1rem/1.45 Helvetica, Arial, sans-serif; overflow-wrap: break-word }
  h1 { margin: 0; padding-top: 1.25rem; border-top: 5px solid ${COLORS.top}; font-size: 2.1rem; line-height: 1.2 }
  p, dt, thead, td:last-child { color: ${COLORS.muted} }
  h1 + p { margin: .4rem 0 0; font-size: 1.1rem }
  dl { display: flex; flex-wrap: wrap; gap: .75rem; margin: 2rem 0 }
  dl div { flex: 1 1 9rem; padding: .9rem 1.1rem; border-radius: 6px; background: ${COLORS.panel} }
  dd { margin: 0; font-size: 1.6rem; font-weight: bold }
  dt, thead, footer { font-size: .85rem }
  table { width: 100%; border-collapse: collapse }
  th, td { padding: .55rem 0 .55rem 1rem; border-bottom: 1px solid ${COLORS.rule}; font-weight: normal; text-align: right }
  th:first-child { max-width: 24vw; padding-left: 0; text-align: left }
  .bar { width: 50% }
  @media (max-width: 30rem) {
    html { font-size: 13px }
    .bar { width: 36% }
    dl div { flex-basis: 0; padding: .7rem }
    dd { font-size: 1.15rem }
  }
  svg { display: block; width: 100%; height: 1.25rem }
`;

const row = ({ label, amount, share, length, color }: Bar) => html`
  <tr>
    <th scope="row">${label}</th>
    <td class="bar"><svg aria-hidden="true"><rect width="${length * 100}%" height="100%" rx="3" fill="${color}"/></svg></td>
    <td>${amount}</td>
    <td>${share}</td>
  </tr>`;

/** One file, with no script and nothing to fetch. The `html` tag escapes every value. */
export function toHtml({ title, summary, figures, category, unit, bars, source }: Report): string {
  return String(html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="content-security-policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${title}</title>
<style>${raw(STYLE)}</style>
<h1>${title}</h1>
<p>${summary}</p>
<dl>${figures.map(({ name, value }) => html`<div><dt>${name}</dt><dd>${value}</dd></div>`)}</dl>
<table>
  <thead><tr><th>${category}</th><td></td><th>${unit}</th><th>Share</th></tr></thead>
  <tbody>${bars.map(row)}</tbody>
</table>
<footer><p>Source: ${source}</p></footer>
</html>
`);
}
