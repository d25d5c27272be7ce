import { EXIT_CODES, type Status } from '../catalog/statuses.ts';
import { groupBy } from '../report/collections.ts';
import { describeSuspect, type Finding, type Severity, type Suspect } from '../report/findings.ts';
import { firstFew } from '../report/first-few.ts';
import type { NodeEnvironment, Report } from '../report/report.ts';
import { formatDuration, plural } from '../report/units.ts';
import type { Tone } from './section.ts';

export const SIMULATED_NOTE = 'these figures come from the simulator, not from hardware';

export const SEVERITY_TONES: Record<Severity, Tone> = { error: 'bad', warning: 'warn', info: 'dim' };

const MEANINGS: Record<Status, string> = {
  pass: 'everything asked for ran and held',
  fault: 'something is broken',
  usage: 'a flag or an input file is wrong',
  environment: 'the environment is not ready',
  busy: 'something is in use or late; try again',
  slow: 'correct, but too slow',
  internal: 'a bug in ascend-rt',
  interrupted: 'stopped before the end',
};

/** They judge no machine, so "pass" under the reading of a failed job's log would mislead. */
const READING_COMMANDS = ['explain', 'import', 'profile summary', 'model predict', 'model fit'];
const MAX_HOSTS_NAMED = 3;
const MAX_SUSPECTS_NAMED = 4;

export interface Verdict {
  word: string;
  detail: string;
  tone: Tone;
}

export function suspectText(suspect: Suspect, { environment: { nodes } }: Report): string {
  const showNode = nodes.length > 1 || suspect.node > 0;
  const host = showNode ? nodes.find(({ node }) => node === suspect.node)?.host : null;
  return `${describeSuspect(suspect, showNode)}${host ? ` on ${host}` : ''}`;
}

export function errorsOf(report: Report): Finding[] {
  return report.findings.filter(({ severity }) => severity === 'error');
}

export function verdictOf(report: Report): Verdict {
  const { status, command, findings } = report;
  if (status === 'pass') {
    const warnings = findings.filter(({ severity }) => severity === 'warning').length;
    const caveat = warnings > 0 ? `, with ${plural(warnings, 'warning')}` : '';
    if (READING_COMMANDS.includes(command))
      return { word: 'DONE', detail: `no machine was tested${caveat}`, tone: 'dim' };
    const meaning = command === 'compare' ? 'no regression was found' : MEANINGS.pass;
    return { word: 'PASS', detail: `${meaning}${caveat}`, tone: 'good' };
  }
  const blamed = errorsOf(report).flatMap(({ suspects }) => suspects.map((suspect) => suspectText(suspect, report)));
  const suspects = blamed.length > 0 ? `; suspect ${firstFew([...new Set(blamed)], MAX_SUSPECTS_NAMED)}` : '';
  // The two signals share a status but not an exit code.
  const exit = status === 'interrupted' ? '' : ` (exit ${EXIT_CODES[status]})`;
  const tone = status === 'fault' || status === 'internal' ? 'bad' : 'warn';
  return { word: status.toUpperCase(), detail: `${MEANINGS[status]}${exit}${suspects}`, tone };
}

function softwareOf({ soc, backend, cannVersion, driverVersion }: NodeEnvironment): string {
  const plugin = backend && backend !== 'ascend' && `plugin ${backend}`;
  const parts = [soc, plugin, cannVersion && `CANN ${cannVersion}`, driverVersion && `driver ${driverVersion}`];
  return parts.filter(Boolean).join(', ');
}

/** One line for each set of nodes that run alike, so that the odd one out shows. */
export function machineLines(report: Report): string[] {
  const lines = [...groupBy(report.environment.nodes, softwareOf)].map(([software, nodes]) => {
    const hosts = [...new Set(nodes.flatMap(({ host }) => host ?? []))];
    const count = report.environment.nodes.length > 1 ? plural(nodes.length, 'node') : '';
    const where = [count, firstFew(hosts, MAX_HOSTS_NAMED)].filter(Boolean).join(' on ');
    return [where, software].filter(Boolean).join(': ');
  });
  return lines.filter(Boolean);
}

/** The verdict's word, which never stands without the mark of a simulated run. */
export function verdictLabel(report: Report): string {
  return markedIfSimulated(verdictOf(report).word, report);
}

export function markedIfSimulated(text: string, { simulated }: Report): string {
  return simulated ? `${text} (simulated)` : text;
}

export function titleOf(report: Report): string {
  return `ascend-rt ${report.command}`.trim();
}

/** When, for how long and by what, for the formats that are read later. */
export function provenanceOf({ startedAt, durationMs, environment }: Report): string {
  return `Started ${startedAt}, took ${formatDuration(durationMs)}, by ${environment.tool}`;
}

/** Advice mixes sentences with lines to type. Those are indented, or lack a sentence's ending. */
export function isLineToType(line: string): boolean {
  return /^(\s|\$ )/.test(line) || !/[^\s.][.:?!。]["')]?$/.test(line.slice(-3));
}
