import { describeSuspect, type Finding } from '../report/findings.ts';
import type { Report } from '../report/report.ts';
import { printable } from '../report/text.ts';
import type { RenderOptions } from './formats.ts';

export function findingLines(finding: Finding, report: Report, _options: RenderOptions): string[] {
  const { severity, message, advice, suspects } = finding;
  const showNode = report.environment.nodes.length > 1;
  const lines = [`${severity}: ${message}`];
  for (const suspect of suspects) lines.push(`  suspect: ${describeSuspect(suspect, showNode)}`);
  if (advice) lines.push(`  ${advice}`);
  return lines.map(printable);
}
