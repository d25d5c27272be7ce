import type { TimeByName } from '../report/rows/profile.ts';
import { type Cell, type Column, fixed, UNKNOWN } from './section.ts';

export function shareCell(percent: number | null): Cell {
  return percent === null ? UNKNOWN : { text: `${percent.toFixed(1)}%`, bar: percent / 100 };
}

/** What every list of operators or calls shows after the name. */
export const TIME_COLUMNS: Column[] = [
  { header: 'count', align: 'right' },
  { header: 'total us', align: 'right' },
  { header: 'share', align: 'right' },
  { header: 'mean us', align: 'right', optional: true },
  { header: 'max us', align: 'right', optional: true },
];

export function timeCells({ count, totalUs, sharePercent, maxUs }: TimeByName): Cell[] {
  const meanUs = count > 0 ? totalUs / count : null;
  return [String(count), fixed(totalUs, 3), shareCell(sharePercent), fixed(meanUs, 3), fixed(maxUs, 3)];
}
