import type { Summary } from '../statistics.ts';
import type { RowBase } from './common.ts';

export type ComparisonVerdict = 'faster' | 'slower' | 'same' | 'unclear' | 'added' | 'missing';

/** One run's figures for a compared row. */
export interface ComparedFigures {
  timeUs: Summary;
  /** A collective's bus bandwidth, or a copy's bandwidth. */
  bandwidthGBps: number | null;
}

export interface ComparisonRow extends RowBase {
  kind: 'comparison';
  /** The key of the two rows that were compared. */
  subject: string;
  bytes: number | null;
  node?: number;
  device?: number;
  peer?: number;
  verdict: ComparisonVerdict;
  /** Of the median time: above 0 is slower. */
  changePercent: number | null;
  /** How far noise alone could have moved `changePercent`, either way. */
  noisePercent: number | null;
  /** Why the verdict is `unclear`. */
  reason: string | null;
  baseline: ComparedFigures | null;
  current: ComparedFigures | null;
}

export type ComparisonRows = ComparisonRow;
