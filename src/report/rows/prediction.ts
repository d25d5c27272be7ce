import type { Summary } from '../statistics.ts';
import type { RowBase } from './common.ts';

export interface PredictionRow extends RowBase {
  kind: 'prediction';
  bytes: number;
  timeUs: Summary;
}

export type PredictionRows = PredictionRow;
