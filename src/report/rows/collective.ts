import type { CollectiveName } from '../../catalog/collectives.ts';
import type { DataType, ReduceOp } from '../../catalog/data-types.ts';
import type { Summary } from '../statistics.ts';
import { type Clock, type Expectation, type RowBase, rowKey, type StopReason } from './common.ts';

/** What tells one sweep of sizes from another. */
export interface SweepParameters {
  collective: CollectiveName;
  ranks: number;
  nodes: number;
  dataType: DataType;
  /** `null` for a collective that only copies. */
  op: ReduceOp | null;
  inPlace: boolean;
  /** Only for a rooted collective. */
  root?: number;
  /** The shares differ between ranks. */
  uneven?: boolean;
  /** For `sendrecv`: each rank sends to the rank this far ahead of it. */
  shift?: number;
}

export interface CollectiveRow extends RowBase, SweepParameters {
  kind: 'collective';
  /** The bytes that count towards bandwidth, after rounding to whole elements. */
  bytes: number;
  /** The size asked for, which is what `hccl_test` prints. */
  requestedBytes?: number;
  clock: Clock;
  method: string;
  /** For one call. Each sample is the slowest rank's. */
  timeUs: Summary;
  algBwGBps: number | null;
  busBwGBps: number | null;
  /** Over all ranks; `null` when unchecked, or when a log says only that the check failed. */
  wrongElements: number | null;
  /** An imported log says that the check failed, without a count. */
  checkFailed?: boolean;
  /** Each rank's own median, in rank order. */
  rankTimesUs?: number[];
  callsPerSample?: number;
  stoppedBy?: StopReason;
  expected?: Expectation;
}

/** The line time = latency + bytes / bandwidth, fitted to one sweep. */
export interface FitRow extends RowBase, SweepParameters {
  kind: 'fit';
  latencyUs: number;
  peakAlgBwGBps: number | null;
  peakBusBwGBps: number | null;
}

export interface CommunicatorRow extends RowBase {
  kind: 'communicator';
  name: string | null;
  ranks: number;
  nodes: number;
  /** On the host's clock, from making the root info until the last rank has joined. */
  setupMs: number;
  /** In rank order. */
  members: { node: number; device: number }[];
}

export type CollectiveRows = CollectiveRow | FitRow | CommunicatorRow;

export function sweepKey(kind: string, sweep: SweepParameters, bytes?: number): string {
  const { collective, ranks, nodes, dataType, op, inPlace, root, uneven, shift } = sweep;
  // Defaults stay out of the key, so a log that does not state them still matches.
  const variant = { inPlace: inPlace || null, root: root || null, uneven: uneven || null, shift };
  return rowKey(kind, { collective, ranks, nodes, dataType, op, ...variant, bytes });
}

/** Such as `allreduce fp32 sum in place`. */
export function describeSweep({ collective, dataType, op, inPlace, root, uneven, shift }: SweepParameters): string {
  if (collective === 'barrier') return collective;
  const variants = [inPlace && 'in place', root && `root ${root}`, uneven && 'uneven', shift && `shift ${shift}`];
  return [collective, dataType, op, ...variants].filter(Boolean).join(' ');
}
