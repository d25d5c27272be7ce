import type { OpenedDevice } from '../../bench/tasks/core.ts';
import { type CollectiveSupport, whyGroupUnsupported } from '../../catalog/collective-support.ts';
import { DATA_TYPES } from '../../catalog/data-types.ts';
import { groupBy, itemAt } from '../../report/collections.ts';
import { ToolError, usageError } from '../../report/errors.ts';
import { errorFinding } from '../../report/findings.ts';
import { formatBytes } from '../../report/units.ts';
import type { Place } from '../protocol.ts';
import { specForSize } from './measure.ts';
import { buffersFor, type PlannedSweep } from './sweep.ts';

const MAX_COUNT = 0x7_ffff_ffff;

export function whyNoGroup(support: CollectiveSupport, members: readonly Place[]): string | undefined {
  const ranksOnEachNode = [...groupBy(members, ({ node }) => node).values()].map(({ length }) => length);
  return whyGroupUnsupported(support, ranksOnEachNode);
}

/** Refuses sizes that no device could hold as a mistake, and those that others' allocations crowd out as busy. */
export function requireRoom(sweeps: readonly PlannedSweep[], members: readonly Place[], devices: OpenedDevice[]): void {
  const { sendBytes, recvBytes } = buffersFor(sweeps);
  const neededBytes = sendBytes + recvBytes;
  const need = `the largest size needs ${formatBytes(neededBytes)} of buffers on each device`;
  const smallest = devices.find(({ memory }) => memory && memory.totalBytes < neededBytes)?.memory;
  if (smallest) throw usageError(`${need}, which has ${formatBytes(smallest.totalBytes)}`, 'Lower -e.');
  for (const { parameters, sizes } of sweeps) {
    if (specForSize(parameters, sizes.at(-1) ?? 0).count <= MAX_COUNT) continue;
    const most = formatBytes(MAX_COUNT * DATA_TYPES[parameters.dataType].bytes);
    throw usageError(`one call takes at most ${most} of ${parameters.dataType}`, 'Lower -e.');
  }
  const crowded = members.filter((_, rank) => (itemAt(devices, rank).memory?.freeBytes ?? neededBytes) < neededBytes);
  if (crowded.length === 0) return;
  const advice = 'Lower -e, or wait for the memory to be freed; ascend-rt memstat shows who holds it.';
  throw new ToolError(errorFinding('busy', 'memory-held', `${need}, and less than that is free`, advice, crowded));
}
