import { usageError } from '../../report/errors.ts';
import { rowsOf } from '../../report/report.ts';
import { plural } from '../../report/units.ts';
import { compareReports } from '../compare.ts';
import { allPairsTest, hostBandwidthTest, peerBandwidthTest } from './bandwidth-tests.ts';
import { allreduceTest, otherCollectiveTests, soakTest, sweepTest } from './collective-tests.ts';
import { copyTest, eventOrderTest, memoryTest } from './device-tests.ts';
import type { GateOptions } from './gate.ts';
import { networkTest } from './network-test.ts';
import { deviceCountTest, eccTest, environmentTest, freeMemoryTest, healthTest, openTest } from './node-tests.ts';
import { type CheckTest, errorsIn, LEVELS, type Level, notApplicable } from './test.ts';

const baselineTest: CheckTest = {
  name: 'baseline',
  level: 'quick',
  async run({ options, report }) {
    if (!options.baseline) return notApplicable('no --baseline');
    if (errorsIn(report.findings).some(({ status }) => status !== 'slow')) {
      return { skipped: 'blocked', reason: 'the times of a run that failed say nothing' };
    }
    const { rows, findings } = compareReports(options.baseline, report, options);
    const compared = rowsOf(rows, 'comparison').filter(({ changePercent }) => changePercent !== null);
    return { rows, findings, detail: `${plural(compared.length, 'row')} compared` };
  },
};

/** In the order in which they run: the tests of one device before those that a bad device would spoil for all. */
export const TESTS: CheckTest[] = [
  ...[environmentTest, deviceCountTest, healthTest, eccTest, openTest, freeMemoryTest, copyTest, memoryTest],
  ...[eventOrderTest, hostBandwidthTest, peerBandwidthTest, allPairsTest],
  ...[allreduceTest, networkTest, sweepTest, ...otherCollectiveTests, soakTest, baselineTest],
];

export interface Selection
  extends Pick<GateOptions, 'expectDevices' | 'minFree' | 'memoryTest' | 'minH2d' | 'minBusbw'> {
  baseline?: string;
  level: Level;
  only?: string[];
  skip?: string[];
}

/** A flag that only one test heeds brings that test along, since a floor that nothing checks would always pass. */
function testsAskedForBy(options: Selection): Map<CheckTest, string> {
  const flags: [CheckTest, string, unknown][] = [
    [deviceCountTest, '--expect-devices', options.expectDevices],
    [freeMemoryTest, '--min-free', options.minFree],
    [memoryTest, '--memory-test', options.memoryTest],
    [hostBandwidthTest, '--min-h2d', options.minH2d],
    [sweepTest, '--min-busbw', options.minBusbw],
    [baselineTest, '--baseline', options.baseline],
  ];
  return new Map(flags.filter(([, , value]) => value !== undefined).map(([test, flag]) => [test, flag]));
}

export function selectTests(selection: Selection): CheckTest[] {
  const { level, only, skip = [] } = selection;
  const askedFor = testsAskedForBy(selection);
  for (const [{ name }, flag] of askedFor) {
    if (skip.includes(name))
      throw usageError(`${flag} needs the test ${name}, which --skip leaves out`, 'Drop one of them.');
  }
  const isWanted = (test: CheckTest): boolean =>
    only ? only.includes(test.name) : test !== baselineTest && LEVELS.indexOf(test.level) <= LEVELS.indexOf(level);
  const wanted = TESTS.filter((test) => askedFor.has(test) || (isWanted(test) && !skip.includes(test.name)));
  if (wanted.length === 0) throw usageError('--only and --skip leave no test to run');
  const opens = wanted.some(({ needsDevices }) => needsDevices);
  if (opens && skip.includes(openTest.name)) {
    throw usageError('the test open cannot be skipped while others need the devices', 'Choose tests with --only.');
  }
  return TESTS.filter((test) => wanted.includes(test) || (opens && test === openTest));
}
