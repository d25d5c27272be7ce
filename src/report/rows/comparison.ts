import type { RowBase } from './common.ts';

export interface ComparisonRow extends RowBase {
  kind: 'comparison';
  verdict: 'faster' | 'slower' | 'same' | 'unclear' | 'added' | 'missing';
  changePercent: number | null;
}

export type ComparisonRows = ComparisonRow;
