import { resolve } from 'node:path';
import { Option } from 'commander';
import { type Examination, gatherNode, tryDevices, tryRuntime } from '../diagnose/doctor/examine.ts';
import { factRows } from '../diagnose/doctor/fact-rows.ts';
import { judge } from '../diagnose/doctor/judge.ts';
import type { NodeFacts, RuntimeFacts } from '../diagnose/doctor/rule.ts';
import { healthFindings, missingDeviceFindings } from '../diagnose/health.ts';
import { type RankTable, readRankTable } from '../formats/rank-table.ts';
import type { Session } from '../jobs/session.ts';
import { identifySuspects } from '../jobs/suspects.ts';
import { findingsOf, usageError } from '../report/errors.ts';
import { errorFinding, type Finding, infoFinding } from '../report/findings.ts';
import type { Report } from '../report/report.ts';
import { plural } from '../report/units.ts';
import type { CommandDefinition, Context } from './shared/command.ts';
import { flag, integer } from './shared/flags.ts';
import { refuseGiven } from './shared/global-options.ts';
import { openSession } from './shared/session.ts';

interface Flags {
  minDriver?: string;
  minCann?: string;
  expectDevices?: number;
  streams?: number;
  rankTable?: string;
  python: string;
  open: boolean;
}

function release(text: string): string {
  if (/^\d+(\.[a-z\d]+)*$/i.test(text.trim())) return text.trim();
  throw usageError(`"${text}" is not a version`, 'Write it as the vendor does: 8.1.RC1, 24.1.0, or just 24.1.');
}

/** A relative path must keep its meaning in a tool that starts in another folder. */
function program(text: string): string {
  if (text === '') throw usageError('the name is empty', 'Name a Python, such as python3.');
  return text.includes('/') ? resolve(text) : text;
}

/** A bad table is one more finding, and the machine is still looked at. */
function tableOrFinding({ report }: Context, path: string): RankTable | undefined {
  try {
    return readRankTable(path);
  } catch (error) {
    report.findings.push(...findingsOf(error));
    return undefined;
  }
}

async function tryAll({ global, progress }: Context, session: Session, open: boolean): Promise<RuntimeFacts> {
  progress('starting the runtime');
  const runtime = await tryRuntime(session, 0);
  if (!open || !runtime.deviceCount) return runtime;
  progress('opening the devices');
  return { ...runtime, failures: await tryDevices(session, 0, global.devices) };
}

function deviceFindings({ inventory, runtime }: NodeFacts, expectedCount: number | undefined): Finding[] {
  const findings = [...inventory.failures, ...healthFindings(inventory.devices)];
  const visibleCount = runtime.deviceCount ?? inventory.visibleCount;
  // With no device at all, the other rules have said why.
  if (expectedCount === undefined || visibleCount === 0) return findings;
  return [...findings, ...missingDeviceFindings({ ...inventory, visibleCount }, expectedCount)];
}

function reportOn(report: Report, seen: NodeFacts, options: Examination, expectedCount: number | undefined): void {
  const { devices, simulated } = seen.inventory;
  const findings = [...judge([seen], options), ...deviceFindings(seen, expectedCount)];
  identifySuspects(findings, devices);
  report.simulated ||= simulated;
  report.results.push(...factRows(seen, options), ...devices);
  report.findings.push(...findings);
}

/** The rules are about CANN and its driver, so a plugin is only started, counted and opened. */
async function examinePlugin(context: Context, session: Session, open: boolean, expectedCount = 1): Promise<void> {
  const { deviceCount, failures } = await tryAll(context, session, open);
  const { findings } = context.report;
  const advice = 'To test it against its contract, use ascend-rt plugin check.';
  findings.push(...failures, infoFinding('rules-not-applicable', "doctor's rules do not apply to a plugin", advice));
  if (deviceCount === null || deviceCount >= expectedCount) return;
  const message = `the plugin sees ${plural(deviceCount, 'device')}, and at least ${expectedCount} should be there`;
  findings.push(errorFinding('environment', 'too-few-devices', message, "Check its vendor's driver and settings."));
}

function refuseUnderPlugin({ minDriver, minCann, streams, rankTable }: Flags): void {
  const given = { '--min-driver': minDriver, '--min-cann': minCann, '--streams': streams, '--rank-table': rankTable };
  refuseGiven(given, (name) => `${name} is about CANN, and cannot be checked through a plugin`, 'Leave it out.');
}

export const command: CommandDefinition<Flags> = {
  uses: 'devices',

  configure(command) {
    command
      .description(
        'Find what is wrong with the environment: installs, device nodes, settings, network and rank table. ' +
          'It changes nothing, and still reports all that it can see when CANN or the driver is missing or hangs.',
      )
      .addOption(flag('--min-driver <version>', 'fail on an older driver', release))
      .addOption(flag('--min-cann <version>', 'fail on an older CANN', release))
      .addOption(flag('--expect-devices <count>', 'fail with fewer devices', integer(1, 1024)))
      .addOption(flag('--streams <count>', 'fail if a device cannot have that many streams', integer(1, 1_000_000)))
      .addOption(new Option('--rank-table <file>', 'check this table, alone and against this machine'))
      .addOption(
        flag('--python <program>', "the job's Python, to import CANN's dependencies", program).default('python3'),
      )
      .addOption(new Option('--no-open', 'open no device, as beside a running job'));
  },

  examples: () => [
    'doctor',
    'doctor --min-driver 24.1 --min-cann 8.1 --expect-devices 8',
    'doctor --rank-table hccl.json --no-open',
    'doctor --format markdown > bug-report.md',
  ],

  async run(context, allFlags) {
    const { report, global } = context;
    const { rankTable: tablePath, expectDevices, open, ...flags } = allFlags;
    if (global.plugin !== undefined) refuseUnderPlugin(allFlags);
    const rankTable = tablePath === undefined ? undefined : tableOrFinding(context, tablePath);
    const options: Examination = { ...flags, rankTable, devices: global.devices, rocePorts: true };
    const session = await openSession(context);
    context.progress('looking at the host');
    let seen: NodeFacts | null = null;
    // Deferred, so that what was seen is still judged and shown when Ctrl-C or --deadline ends a wait for a library.
    context.defer(() => {
      if (seen) reportOn(report, seen, options, expectDevices);
    });
    const onHostSeen = (facts: NodeFacts): void => {
      seen = facts;
    };
    seen = await gatherNode(session, 0, { ...options, onHostSeen });
    if (seen) seen.runtime = await tryAll(context, session, open);
    else await examinePlugin(context, session, open, expectDevices);
  },
};
