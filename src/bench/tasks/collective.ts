import type { Comparison } from '../collectives/pattern-io.ts';
import { Rank } from '../collectives/rank.ts';
import type { BufferSizes, CallSpec } from '../collectives/shapes.ts';
import type { Workbench } from '../workbench.ts';

const KEPT_AS = 'rank';

export interface Joining {
  device: number;
  rank: number;
  ranks: number;
  meeting: { idBase64: string } | { rankTablePath: string };
}

interface ShiftedCall {
  spec: CallSpec;
  shift: number;
}

export function rankIn(workbench: Workbench): Rank {
  const rank = workbench.find<Rank>(KEPT_AS);
  if (!rank) throw new Error('this worker has joined no group');
  return rank;
}

export function createId(workbench: Workbench, device: number): string {
  return Buffer.from(workbench.device(device).createCommunicatorId()).toString('base64');
}

/** Returns the communicator's name. */
export function join(workbench: Workbench, { device, rank, ranks, meeting }: Joining): string | null {
  const where = 'idBase64' in meeting ? { id: Buffer.from(meeting.idBase64, 'base64') } : meeting;
  const joined = new Rank(workbench.backend, workbench.device(device), where, rank, ranks);
  return workbench.keep(KEPT_AS, joined).communicator.name;
}

export function leave(workbench: Workbench): void {
  workbench.drop(KEPT_AS);
}

export function allocate(workbench: Workbench, sizes: BufferSizes): void {
  rankIn(workbench).allocate(sizes);
}

export function load(workbench: Workbench, { spec, shift }: ShiftedCall): void {
  rankIn(workbench).buffers.load(spec, shift);
}

export function clear(workbench: Workbench, spec: CallSpec): void {
  rankIn(workbench).buffers.clear(spec);
}

export function run(workbench: Workbench, { spec, calls }: { spec: CallSpec; calls: number }): void {
  rankIn(workbench).run(spec, calls);
}

export function time(workbench: Workbench, input: { spec: CallSpec; batches: number[]; held: boolean }): number[] {
  return rankIn(workbench).time(input.spec, input.batches, input.held);
}

export function runAndVerify(workbench: Workbench, { spec, shift }: ShiftedCall): Comparison {
  const rank = rankIn(workbench);
  rank.run(spec, 1);
  return rank.buffers.verify(spec, shift);
}

export function holdsData(workbench: Workbench, spec: CallSpec): boolean {
  return rankIn(workbench).buffers.holdsData(spec);
}
