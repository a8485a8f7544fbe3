import { defineAgent, defineSkill } from "holdfast-a2a";
import { compose, ReportInput } from "./content.ts";
import { toHtml } from "./html.ts";
import { fitsPdf, toPdf } from "./pdf.ts";

export default defineAgent({
  name: "reporter",
  description: "Turns figures into a report with a chart",
  skills: [
    defineSkill({
      id: "render",
      description: "Gives a one-page report with a bar chart, as HTML and as PDF",
      input: ReportInput,
      outputModes: ["text/plain", "text/html", "application/pdf"],
      async run({ input }) {
        const report = compose(input);
        return [
          { text: report.summary },
          { raw: Buffer.from(toHtml(report)), filename: "report.html", mediaType: "text/html" },
          fitsPdf(report)
            ? { raw: await toPdf(report), filename: "report.pdf", mediaType: "application/pdf" }
            : { text: " There is no PDF, because its font lacks some of these characters." },
        ];
      },
    }),
  ],
});
