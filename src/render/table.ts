import type { Finding } from '../report/findings.ts';
import type { Report } from '../report/report.ts';
import { printable } from '../report/text.ts';
import { labelledLines, wrappedFindingLines } from './findings-text.ts';
import type { Renderer, RenderOptions } from './formats.ts';
import type { Section } from './section.ts';
import { sectionsOf } from './sections.ts';
import { machineLines, SIMULATED_NOTE, titleOf, verdictLabel, verdictOf } from './summary.ts';
import { gridLines } from './terminal/grid.ts';
import { chalkFor } from './terminal/paint.ts';
import { wrapProse } from './terminal/wrap.ts';

/** An indented line is a quotation or something to type, and is left as it is. */
function proseLines(texts: string[], { columns }: RenderOptions): string[] {
  const lines = texts.flatMap((text) => printable(text).split('\n'));
  return lines.flatMap((line) => (line.startsWith(' ') ? line : wrapProse(line, columns)));
}

function headerLines(report: Report, options: RenderOptions): string[] {
  const title = chalkFor(options).bold(printable(titleOf(report)));
  const mark = report.simulated ? labelledLines('SIMULATED', 'warn', SIMULATED_NOTE, options) : [];
  return [title, ...proseLines(machineLines(report), options), ...mark];
}

function sectionLines(section: Section, options: RenderOptions): string[] {
  const title = proseLines(section.title ? [section.title] : [], options).map((line) => chalkFor(options).bold(line));
  return [...title, ...gridLines(section, options), ...proseLines(section.notes ?? [], options)];
}

/** The id is what `check --ignore` takes. */
function withIdShown(finding: Finding): Finding {
  return { ...finding, message: `${finding.message} [${finding.id}]` };
}

function verdictLines(report: Report, options: RenderOptions): string[] {
  const { tone, detail } = verdictOf(report);
  return labelledLines(verdictLabel(report), tone, detail, options);
}

export const render: Renderer = async (report, options) => {
  const paragraphs = [
    headerLines(report, options),
    ...(await sectionsOf(report)).map((section) => sectionLines(section, options)),
    ...report.findings.map((finding) => wrappedFindingLines(withIdShown(finding), report, options)),
    verdictLines(report, options),
  ];
  const written = paragraphs.filter((lines) => lines.length > 0).map((lines) => lines.join('\n'));
  return `${written.join('\n\n')}\n`;
};
