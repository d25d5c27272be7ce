import type { RowBase } from './common.ts';

interface TimeByName extends RowBase {
  name: string;
  count: number;
  totalUs: number;
}

export interface OperatorRow extends TimeByName {
  kind: 'operator';
}

export interface ApiRow extends TimeByName {
  kind: 'api';
}

export type ProfileRows = OperatorRow | ApiRow;
