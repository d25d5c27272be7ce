import { freemem } from 'node:os';
import type { MemoryTestSize } from '../bench/memory/pattern-test.ts';
import { usageError } from '../report/errors.ts';
import { errorFinding, type Finding } from '../report/findings.ts';
import { rowKey } from '../report/rows/common.ts';
import type { AllocationRow, MemoryProbeRow, MemoryRow, MemoryTestRow } from '../report/rows/memory.ts';
import { type TestRow, testRow } from '../report/rows/test.ts';
import { formatBytes, MIB, parseSize, plural } from '../report/units.ts';
import type { Measured } from './measured.ts';
import type { Place } from './protocol.ts';
import type { Session } from './session.ts';
import { coreTasks, taskModule } from './task-reference.ts';

const memoryTasks = taskModule<typeof import('../bench/tasks/memory.ts')>('memory');

export const DEFAULT_MEMORY_TEST_BYTES = 256 * MIB;

export function parseMemoryTestSize(text: string): MemoryTestSize {
  if (text.trim().toLowerCase() === 'all') return 'all';
  const bytes = parseSize(text);
  if (bytes < 1) throw usageError('a size of 0 tests nothing', 'Give a size such as 256M, or all.');
  return bytes;
}

/** The row of a device that could not be read. */
export function unknownMemory({ node, device }: Place): MemoryRow {
  const key = rowKey('memory', { node, device });
  return { kind: 'memory', key, node, device, totalBytes: null, usedBytes: null, freeBytes: null };
}

export async function readMemory(session: Session, place: Place): Promise<MemoryRow> {
  const worker = session.worker(place);
  const { name, cubeCores, vectorCores, memory } = await worker.run(coreTasks.openDevice, place.device);
  const kinds = await worker.run(memoryTasks.readOtherKinds, place.device);
  const usedBytes = memory && memory.totalBytes - memory.freeBytes;
  return { ...unknownMemory(place), ...memory, usedBytes, name, cubeCores, vectorCores, kinds };
}

/** For a moment it takes all the free memory that it can get. */
export async function probeMemory(
  session: Session,
  { node, device }: Place,
): Promise<(MemoryProbeRow | AllocationRow | TestRow)[]> {
  const { largest, costs } = await session.worker({ node, device }).run(memoryTasks.probe, device);
  const allocations = costs.map((cost): AllocationRow => {
    const key = rowKey('allocation', { node, device, policy: cost.policy, bytes: cost.bytes });
    return { kind: 'allocation', key, node, device, ...cost };
  });
  if (largest) {
    const key = rowKey('memory-probe', { node, device });
    return [{ kind: 'memory-probe', key, node, device, ...largest }, ...allocations];
  }
  const reason = 'this runtime does not say how much memory is free';
  return [testRow(`largest block on device ${device}`, 'not-applicable', reason), ...allocations];
}

function badMemoryFindings({ node, device, testedBytes, wrongBytes, badBits: [first] }: MemoryTestRow): Finding[] {
  if (!first) return [];
  const where = `bit ${first.bit} of the byte at offset ${first.offset} (address ${first.address}) read as ${first.readAs}`;
  const message = `device ${device} gave back ${plural(wrongBytes, 'wrong byte')} of ${formatBytes(testedBytes)}: ${where}`;
  const advice = 'Take the device out of service, and read its ECC counts with ascend-rt devices.';
  return [errorFinding('fault', 'bad-memory', message, advice, [{ node, device }])];
}

/** The simulator would notice only after it had filled the host. */
function requireHostMemory(bytes: number): void {
  if (bytes <= freemem()) return;
  const message = `simulating a test of ${formatBytes(bytes)} needs that much of the host's memory, and ${formatBytes(freemem())} is free`;
  throw usageError(message, 'Give a smaller size.');
}

/** The pattern test, on that much of the device's memory or on all that is free. */
export async function testMemory(
  session: Session,
  { node, device }: Place,
  size: MemoryTestSize,
): Promise<Measured<MemoryTestRow>> {
  const worker = session.worker({ node, device });
  const { memory } = await worker.run(coreTasks.openDevice, device);
  if (memory && size !== 'all' && size > memory.totalBytes) {
    const message = `cannot test ${formatBytes(size)} of a device that has ${formatBytes(memory.totalBytes)}`;
    throw usageError(message, 'Give a smaller size, or all.');
  }
  if ((await session.runtime(node)).simulated) requireHostMemory(size === 'all' ? (memory?.freeBytes ?? 0) : size);
  const result = await worker.run(memoryTasks.test, { id: device, size });
  const coveragePercent = result.totalBytes && (100 * result.testedBytes) / result.totalBytes;
  const key = rowKey('memory-test', { node, device });
  const row: MemoryTestRow = { kind: 'memory-test', key, node, device, ...result, coveragePercent };
  return { rows: [row], findings: badMemoryFindings(row) };
}
