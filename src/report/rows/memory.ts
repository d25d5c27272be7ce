import type { RowBase } from './common.ts';

export interface MemoryRow extends RowBase {
  kind: 'memory';
  node: number;
  device: number;
  totalBytes: number | null;
  freeBytes: number | null;
}

export type MemoryRows = MemoryRow;
