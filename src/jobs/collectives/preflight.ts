import { payloadBytes } from '../../bench/collectives/shapes.ts';
import type { OpenedDevice } from '../../bench/tasks/core.ts';
import {
  type CollectiveSupport,
  whyDevicesUnlinked,
  whyGroupUnsupported,
  whyNotHeld,
} from '../../catalog/collective-support.ts';
import { DATA_TYPES } from '../../catalog/data-types.ts';
import { groupBy, itemAt } from '../../report/collections.ts';
import { ToolError, usageError } from '../../report/errors.ts';
import { errorFinding, type Finding, warningFinding } from '../../report/findings.ts';
import { formatBytes } from '../../report/units.ts';
import type { Place } from '../protocol.ts';
import { specForSize } from './measure.ts';
import { buffersFor, type PlannedSweep } from './sweep.ts';

const MAX_COUNT = 0x7_ffff_ffff;

export function whyNoGroup(support: CollectiveSupport, members: readonly Place[]): string | undefined {
  const ranksOnEachNode = [...groupBy(members, ({ node }) => node).values()].map(({ length }) => length);
  return whyGroupUnsupported(support, ranksOnEachNode);
}

/** HCCL would call this a bad argument, which counts as a fault. Unknown physical ids leave the last word to it. */
export function requireLinks(support: CollectiveSupport, devices: readonly (Place & OpenedDevice)[]): void {
  const physicalIds = devices.flatMap(({ physicalId }) => physicalId ?? []);
  if (physicalIds.length < devices.length || new Set(devices.map(({ node }) => node)).size > 1) return;
  const reason = whyDevicesUnlinked(support, physicalIds);
  if (reason) throw usageError(reason, 'Change --ranks or --devices; ascend-rt devices shows the physical ids.');
}

/** Where `-t 1` cannot have its way. As in `hccl_test`, the run goes on without it. */
export function unheldWarnings(support: CollectiveSupport, sweeps: readonly PlannedSweep[]): Finding[] {
  const reasons = sweeps.flatMap(({ parameters, sizes }) => {
    const largestBytes = payloadBytes(specForSize(parameters, sizes.at(-1) ?? 0));
    return whyNotHeld(support, parameters.collective, largestBytes) ?? [];
  });
  const advice = 'Rows whose method is events include any wait for the host.';
  return [...new Set(reasons)].map((reason) =>
    warningFinding('not-held', `-t 1 cannot hold the stream: ${reason}`, advice),
  );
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
