import { copyPrediction } from '../../diagnose/model/prediction-rows.ts';
import { linkBetween, linkNameBetween } from '../../model/machine.ts';
import { groupBy, itemAt } from '../../report/collections.ts';
import { usageError } from '../../report/errors.ts';
import type { Report } from '../../report/report.ts';
import { type CopyDirection, type CopyPath, involvesHost } from '../../report/rows/copy.ts';
import { testRow } from '../../report/rows/test.ts';
import { sweepSizes } from '../shared/sweep.ts';
import type { Question } from './collectives.ts';

/** Devices are all alike, so the first stands for them, with one peer over each kind of link that it has. */
function pathsFor(direction: CopyDirection, { machine, flags, devices }: Question): CopyPath[] {
  const device = itemAt(devices, 0);
  const hostMemory = involvesHost(direction) ? (flags.hostMemory ?? 'pinned') : null;
  if (direction !== 'p2p') return [{ direction, device, peer: null, hostMemory }];
  const peers = devices.slice(1).filter((peer) => linkBetween(machine, device, peer).copyGBps);
  const byLink = groupBy(peers, (peer) => linkNameBetween(machine, device, peer));
  return [...byLink.values()].map(([peer]) => ({ direction, device, peer, hostMemory }));
}

export function predictCopies(report: Report, directions: readonly CopyDirection[], question: Question): void {
  const sizes = sweepSizes(question.sweep);
  for (const direction of directions) {
    const paths = pathsFor(direction, question);
    const rows = paths.flatMap((path) => sizes.map((bytes) => copyPrediction(question.machine, path, bytes)));
    report.results = report.results.concat(rows);
    if (paths.length > 0) continue;
    const reason = `device ${question.devices[0]} has peer access to none of the other devices`;
    if (directions.length === 1) throw usageError(reason, 'Choose others with --devices.');
    report.results.push(testRow(direction, 'not-applicable', reason));
  }
}
