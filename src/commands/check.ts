import type { MemoryTestSize } from '../bench/memory/pattern-test.ts';
import { type FreeMemoryFloor, Gate, type GateOptions } from '../diagnose/check/gate.ts';
import { goodDeviceRows } from '../diagnose/check/good-devices.ts';
import { lenient, TestRunner } from '../diagnose/check/run-tests.ts';
import { LEVELS, type Level } from '../diagnose/check/test.ts';
import { selectTests, TESTS } from '../diagnose/check/tests.ts';
import { checkOrigins } from '../diagnose/compare/comparable.ts';
import type { CompareOptions } from '../diagnose/compare.ts';
import { parseMemoryTestSize } from '../jobs/memory.ts';
import { identifySuspects } from '../jobs/suspects.ts';
import { usageError } from '../report/errors.ts';
import type { Report } from '../report/report.ts';
import { parseDurationMs, parsePercent, parsePositiveNumber, parseSize } from '../report/units.ts';
import { minBusBwFlag } from './shared/collective-flags.ts';
import type { CommandDefinition } from './shared/command.ts';
import { addCompareFlags } from './shared/compare-flags.ts';
import { addReferenceFlag, prepareJudge, type ReferenceFlags } from './shared/expectations.ts';
import { flag, integer, listOf, oneOf } from './shared/flags.ts';
import { addJobFlags, type JobFlags, openJob } from './shared/job.ts';

interface CheckFlags extends JobFlags, CompareOptions, ReferenceFlags {
  level: Level;
  only?: string[];
  skip?: string[];
  ignore?: string[];
  expectDevices?: number;
  minFree?: FreeMemoryFloor;
  wait?: number;
  memoryTest?: MemoryTestSize;
  minBusbw?: number;
  minH2d?: number;
  baseline?: string;
}

const TEST_NAMES = TESTS.map(({ name }) => name);

function parseFreeFloor(text: string): FreeMemoryFloor {
  if (/^[\d.]+$/.test(text.trim()) && Number(text) > 0 && Number(text) <= 100) {
    throw usageError(`${text} would mean bytes, and always pass`, `Write ${text}% or ${text}G.`);
  }
  if (!text.trim().endsWith('%')) return { bytes: parseSize(text) };
  const percent = parsePercent(text);
  if (percent > 100) throw usageError(`${text} is more than all of the memory`, 'Give a share such as 95%, or a size.');
  return { percent };
}

function testsByLevel(): string {
  const namesAt = (level: Level): string[] => TESTS.filter((test) => test.level === level).map(({ name }) => name);
  return LEVELS.map((level) => `${level}: ${namesAt(level).join(', ')}`).join('\n');
}

async function readBaseline({ baseline, maxRegression }: CheckFlags): Promise<Report | undefined> {
  if (baseline !== undefined) return (await import('../formats/saved-report.ts')).readSavedReport(baseline);
  if (maxRegression !== undefined)
    throw usageError('--max-regression has nothing to compare with', 'Add --baseline FILE.');
  return undefined;
}

export const command: CommandDefinition<CheckFlags> = {
  uses: 'devices',
  configure(check) {
    check.description(`Tests the machine and names the bad part. Each level adds these tests:\n\n${testsByLevel()}`);
    const options = [
      flag('--level <level>', LEVELS.join(', '), oneOf(LEVELS)).default('quick'),
      flag('--only <tests>', 'run just these tests, whatever their level', listOf(oneOf(TEST_NAMES))),
      flag('--skip <tests>', 'leave these tests out', listOf(oneOf(TEST_NAMES))),
      flag(
        '--ignore <ids>',
        'findings that must not fail the run',
        listOf((id) => id.trim().toLowerCase()),
      ),
      flag('--expect-devices <count>', 'how many devices each node must show', integer(1, 1024)),
      flag(
        '--min-free <size|share>',
        "free memory needed on each device: 30G, or 95% of the runtime's total",
        parseFreeFloor,
      ),
      flag('--wait <duration>', 'retry whatever is busy for this long', parseDurationMs),
      flag(
        '--memory-test <size|all>',
        "how much of each device's memory to test (default at deep: 256M)",
        parseMemoryTestSize,
      ),
      minBusBwFlag(),
      flag('--min-h2d <GB/s>', 'exit 5 if a copy from the host is slower than this', parsePositiveNumber),
    ];
    for (const option of options) check.addOption(option);
    addCompareFlags(check.option('--baseline <file>', 'a saved report to hold the times against'));
    addReferenceFlag(check);
    addJobFlags(check, 'none');
  },
  examples: () => [
    'check --expect-devices 8 --min-free 95% --wait 60s --output junit.xml',
    'check --level deep --baseline last-week.json --output now.json --output now.html',
    'check --level standard --sim --fault slow-link:device=2,peer=5,factor=4',
  ],
  async run(context, flags) {
    const { report, global, progress, signal } = context;
    const tests = selectTests(flags);
    const job = await openJob(context, flags);
    // Only node 0 gets this far, so only it needs these files.
    const options: GateOptions = {
      ...flags,
      baseline: await readBaseline(flags),
      judge: prepareJudge(context, flags),
      examination: { devices: global.devices },
      members: job.members,
    };
    // A run that is not yet marked may still become so, once a library is loaded.
    if (report.simulated && options.baseline) checkOrigins(options.baseline, report, flags.allowSimulated);
    const gate = new Gate(job.session, options, report, progress);
    context.afterCleanUp(() => identifySuspects(report.findings, [...gate.identities.values()]));
    const { wait: waitMs = 0, ignore = [] } = flags;
    await new TestRunner(gate, { waitMs, ignore }).run(tests, signal);
    const ofTests = new Set(report.findings);
    // A device can still fail as it is closed.
    context.afterCleanUp(() => {
      report.findings = report.findings.map((finding) => (ofTests.has(finding) ? finding : lenient(finding, ignore)));
      report.results.push(...goodDeviceRows(gate));
    });
  },
};
