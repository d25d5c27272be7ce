import type { Finding } from '../../report/findings.ts';
import type { Row } from '../../report/report.ts';
import type { Gate } from './gate.ts';

export const LEVELS = ['quick', 'standard', 'deep'] as const;
export type Level = (typeof LEVELS)[number];

/** A test that ran has failed if any of its findings is an error. */
export interface Ran {
  findings: Finding[];
  rows?: Row[];
  /** What it saw, shown when it passed. */
  detail?: string;
}

/** `blocked` is `unavailable` because of a failure that is already reported. */
export interface NotRun {
  skipped: 'not-applicable' | 'unavailable' | 'blocked';
  reason: string;
  findings?: Finding[];
  rows?: Row[];
}

export type TestResult = Ran | NotRun;

export interface CheckTest {
  /** Stable: scripts, `--only` and `--skip` use it. */
  name: string;
  level: Level;
  /** Runs only on devices that have opened and that no earlier test has found broken. */
  needsDevices?: true;
  run(gate: Gate): Promise<TestResult>;
}

export function notApplicable(reason: string): NotRun {
  return { skipped: 'not-applicable', reason };
}

export function errorsIn(findings: readonly Finding[]): Finding[] {
  return findings.filter(({ severity }) => severity === 'error');
}
