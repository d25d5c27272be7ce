import { POISON_BYTE } from '../../bench/collectives/patterns.ts';
import { itemAt } from '../../report/collections.ts';
import { errorFinding, type Finding, warningFinding } from '../../report/findings.ts';
import { formatIdList } from '../../report/id-lists.ts';
import { describeSweep } from '../../report/rows/collective.ts';
import { MAD_TO_SIGMA } from '../../report/statistics.ts';
import { formatBytes, plural } from '../../report/units.ts';
import type { Place } from '../protocol.ts';
import type { Measurement } from './measure.ts';
import type { Verdict } from './verify.ts';

const OUTLIER_SIGMAS = 10;
/** Identical samples have no spread, and then any difference at all would be an outlier. */
const MIN_SIGMA_SHARE = 0.05;
const NEVER_WRITTEN = new RegExp(`^0x(${POISON_BYTE.toString(16)})+$`);

function describeSizes(measurements: readonly Measurement[]): string {
  const first = formatBytes(itemAt(measurements, 0).row.bytes);
  return measurements.length === 1 ? `at ${first}` : `at ${plural(measurements.length, 'size')} from ${first}`;
}

function describeFirst({ first }: Verdict): string {
  if (!first) return '';
  const state = NEVER_WRITTEN.test(first.actualHex) ? 'was never written' : `is ${first.actualHex}`;
  return `; element ${first.index} on rank ${first.rank} should be ${first.expectedHex} but ${state}`;
}

/** One finding for a whole sweep, however many of its sizes were wrong. */
export function wrongDataFinding(measurements: readonly Measurement[], members: readonly Place[]): Finding | undefined {
  const wrong = measurements.filter(({ verdict }) => verdict && verdict.wrongElements > 0);
  const verdicts = wrong.flatMap(({ verdict }) => verdict ?? []);
  const [firstVerdict] = verdicts;
  if (!firstVerdict) return undefined;
  const { row } = itemAt(wrong, 0);
  const wrongRanks = [...new Set(verdicts.flatMap((verdict) => verdict.wrongRanks))];
  const who = `rank${wrongRanks.length > 1 ? 's' : ''} ${formatIdList(wrongRanks)} of ${row.ranks}`;
  const message =
    row.collective === 'barrier'
      ? `the barrier let ${who} pass before the last rank had come`
      : `${describeSweep(row)} gave wrong data on ${who} ${describeSizes(wrong)}${describeFirst(firstVerdict)}`;
  const culprits = [...new Set(verdicts.flatMap((verdict) => verdict.culpritRanks))].sort((a, b) => a - b);
  const advice =
    culprits.length > 0
      ? 'Take the suspect out of service, and test its memory with ascend-rt memstat --test.'
      : 'The data does not show which rank is at fault. Run ascend-rt check to narrow it down.';
  const suspects = culprits.map((rank) => itemAt(members, rank));
  return errorFinding('fault', 'wrong-data', message, advice, suspects);
}

function hasOutlier({ row: { timeUs } }: Measurement): boolean {
  const sigmaUs = Math.max(MAD_TO_SIGMA * (timeUs.mad ?? 0), MIN_SIGMA_SHARE * timeUs.median);
  return timeUs.max - timeUs.median > OUTLIER_SIGMAS * sigmaUs;
}

/** What a reader should know before trusting a sweep's times. */
export function samplingWarnings(measurements: readonly Measurement[]): Finding[] {
  const warn = (id: string, among: Measurement[], what: string, advice: string): Finding[] =>
    among[0] ? [warningFinding(id, `${describeSweep(among[0].row)} ${what} ${describeSizes(among)}`, advice)] : [];
  const unsteady = measurements.filter(({ row }) => row.stoppedBy === 'budget');
  const spiky = measurements.filter(hasOutlier);
  const coldStart = spiky.every(({ row, samplesUs }) => samplesUs[0] === row.timeUs.max);
  const busyAdvice = 'Something else may be using the devices or the CPUs.';
  return [
    ...warn('unsteady', unsteady, 'had not settled when its time ran out', `${busyAdvice} -n takes more samples.`),
    ...warn(
      'outliers',
      spiky,
      'had samples far above the median',
      coldStart ? 'Warm up for longer with -w.' : busyAdvice,
    ),
  ];
}
