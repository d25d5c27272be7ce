import { setTimeout as sleep } from 'node:timers/promises';
import { findingsOf } from '../../report/errors.ts';
import { errorFinding, type Finding } from '../../report/findings.ts';
import { type Outcome, type TestRow, testRow } from '../../report/rows/test.ts';
import { formatDuration } from '../../report/units.ts';
import type { Gate } from './gate.ts';
import { environmentTest, openTest } from './node-tests.ts';
import { type CheckTest, errorsIn, type TestResult } from './test.ts';

const RETRY_INTERVAL_MS = 1000;

export interface Leniency {
  /** How long, in all, to retry what is merely busy. */
  waitMs: number;
  /** Ids of findings that must not fail the run. */
  ignore: string[];
}

export function lenient(finding: Finding, ignore: readonly string[]): Finding {
  if (!ignore.includes(finding.id)) return finding;
  return { ...finding, severity: 'info', status: undefined, message: `ignored: ${finding.message}`, suspects: [] };
}

/** Falling short of a built-in figure is said for one test, and not at all once a slow part has been named. */
function worthSaying(shortfalls: Finding[], known: readonly Finding[]): Finding[] {
  const isOld = known.some(({ id, status }) => id === 'below-expected' || status === 'slow');
  return shortfalls.filter(({ id }) => !(isOld && id === 'below-expected'));
}

/** Runs tests in turn, adding each one's row, measurements and findings to the report as it ends. */
export class TestRunner {
  private waitLeftMs: number;
  private readonly notRun: { row: TestRow; blocked: boolean }[] = [];
  private runtimeFailed = false;

  constructor(
    private readonly gate: Gate,
    private readonly leniency: Leniency,
  ) {
    this.waitLeftMs = leniency.waitMs;
  }

  async run(tests: readonly CheckTest[], signal: AbortSignal): Promise<void> {
    for (const [index, test] of tests.entries()) {
      this.gate.progress(`${test.name} (${index + 1} of ${tests.length})`);
      const startedMs = performance.now();
      const result = await this.withRetries(test, signal);
      // A test that was cut short has no outcome.
      signal.throwIfAborted();
      this.record(test, result, performance.now() - startedMs);
      if (test === environmentTest) this.runtimeFailed = !(await this.runtimesStarted());
    }
    this.reportNotRun();
  }

  private async runtimesStarted(): Promise<boolean> {
    const { session } = this.gate;
    return (await Promise.all(session.nodes.map(({ index }) => session.startedRuntime(index)))).every(Boolean);
  }

  private async attempt(test: CheckTest): Promise<TestResult> {
    const needsRuntime = test === openTest || test.needsDevices;
    if (needsRuntime && this.runtimeFailed) return { skipped: 'blocked', reason: 'the runtime does not start' };
    if (test.needsDevices && this.gate.working.length === 0)
      return { skipped: 'blocked', reason: 'no device is left to test' };
    const result = await test.run(this.gate).catch((error): TestResult => ({ findings: findingsOf(error) }));
    const { options, identities } = this.gate;
    const own = result.findings ?? [];
    const shortfalls = options.judge(result.rows ?? [], [...identities.values()]);
    const findings = [...own, ...worthSaying(shortfalls, [...this.gate.report.findings, ...own])];
    return { ...result, findings: findings.map((finding) => lenient(finding, this.leniency.ignore)) };
  }

  private async withRetries(test: CheckTest, signal: AbortSignal): Promise<TestResult> {
    for (;;) {
      const startedMs = performance.now();
      const result = await this.attempt(test);
      const errors = errorsIn(result.findings ?? []);
      const isOnlyBusy = errors.length > 0 && errors.every(({ status }) => status === 'busy');
      if (!isOnlyBusy || this.waitLeftMs <= 0) return result;
      this.gate.progress(`waiting up to ${formatDuration(this.waitLeftMs)}: ${errors[0]?.message}`);
      await sleep(Math.min(RETRY_INTERVAL_MS, this.waitLeftMs), undefined, { signal });
      this.waitLeftMs -= performance.now() - startedMs;
      this.gate.forgetInventories();
    }
  }

  private record({ name }: CheckTest, result: TestResult, durationMs: number): void {
    const { report } = this.gate;
    const { findings = [], rows = [] } = result;
    const errors = errorsIn(findings);
    const ended = 'skipped' in result ? result.skipped : 'passed';
    const outcome: Outcome = errors.length > 0 ? 'failed' : ended === 'blocked' ? 'unavailable' : ended;
    const reason = errors[0]?.message ?? ('skipped' in result ? result.reason : result.detail) ?? null;
    const row = { ...testRow(name, outcome, reason), durationMs, findings: [...new Set(findings.map(({ id }) => id))] };
    if (outcome === 'unavailable') this.notRun.push({ row, blocked: ended === 'blocked' });
    // The first row of a key stands: a baseline is matched by key.
    const keys = new Set(report.results.map(({ key }) => key));
    report.results.push(row, ...rows.filter(({ key }) => !keys.has(key) && keys.add(key)));
    // A slow link shows in more than one test, and is one finding.
    const gist = ({ id, suspects, message }: Finding): string =>
      id + (suspects.length > 0 ? JSON.stringify(suspects) : message);
    const said = new Set(report.findings.map(gist));
    report.findings.push(...findings.filter((finding) => !said.has(gist(finding))));
    this.gate.exclude(errors);
  }

  /** A test that could not run never counts as passed, but one that a reported failure blocked adds nothing to it. */
  private reportNotRun(): void {
    const { report } = this.gate;
    const explained = errorsIn(report.findings).length > 0;
    for (const { row, blocked } of this.notRun) {
      if (blocked && explained) continue;
      const advice = `Mend that, or leave the test out on purpose with --skip ${row.name}.`;
      const finding = errorFinding(
        'environment',
        'test-unavailable',
        `the test ${row.name} could not run: ${row.reason}`,
        advice,
      );
      row.findings?.push(finding.id);
      report.findings.push(lenient(finding, this.leniency.ignore));
    }
  }
}
