import { printable } from '../report/text.ts';
import { findingLines } from './findings-text.ts';
import type { Renderer } from './formats.ts';
import { cellText, type Section } from './section.ts';
import { sectionsOf } from './sections.ts';

function sectionLines({ title, columns, rows, notes = [] }: Section): string[] {
  const cells = [columns.map((column) => column.header), ...rows.map((row) => row.map(cellText))];
  return [title, ...cells.map((row) => row.join('\t')), ...notes, ''].map(printable);
}

export const render: Renderer = async (report, options) => {
  const sections = (await sectionsOf(report)).flatMap(sectionLines);
  const findings = report.findings.flatMap((finding) => findingLines(finding, report, options));
  return `${[...sections, ...findings, `${report.status}${report.simulated ? ' (simulated)' : ''}`].join('\n')}\n`;
};
