import type { Summary } from '../statistics.ts';
import type { Clock, Expectation, RowBase } from './common.ts';

export type CopyDirection = 'h2d' | 'd2h' | 'd2d' | 'p2p';
export type HostMemory = 'pinned' | 'staged' | 'pageable';

export interface CopyRow extends RowBase {
  kind: 'copy';
  direction: CopyDirection;
  node: number;
  device: number;
  peer: number | null;
  hostMemory: HostMemory | null;
  bytes: number;
  clock: Clock;
  method: string;
  timeUs: Summary;
  bandwidthGBps: number | null;
  wrongElements: number | null;
  expected?: Expectation;
}

export type CopyRows = CopyRow;
