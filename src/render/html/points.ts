import { type Report, rowsOf } from '../../report/report.ts';
import type { ComparedFigures } from '../../report/rows/comparison.ts';
import { headlineGBps, type TimedRow, timedRows } from '../../report/timed-rows.ts';

export interface Figures {
  timeUs: number;
  bandwidthGBps: number | null;
}

export type Source = 'current' | 'baseline' | 'expected';

/** All that a report knows of one key, from a measured row, a comparison or both. */
export interface Point extends Pick<TimedRow, 'key' | 'node' | 'device' | 'peer'>, Partial<Record<Source, Figures>> {
  bytes: number;
  isSlower?: boolean;
}

function measuredPoint(row: TimedRow): Point {
  const { key, node, device, peer, timeUs, expected } = row;
  const bandwidthGBps = headlineGBps(row);
  const expectedGBps = expected && bandwidthGBps && (bandwidthGBps * timeUs.median) / expected.timeUs;
  return {
    key,
    node,
    device,
    peer,
    bytes: row.bytes ?? 0,
    current: { timeUs: timeUs.median, bandwidthGBps },
    expected: expected && { timeUs: expected.timeUs, bandwidthGBps: expectedGBps ?? null },
  };
}

function figuresOf(side: ComparedFigures | null): Figures | undefined {
  return side ? { timeUs: side.timeUs.median, bandwidthGBps: side.bandwidthGBps } : undefined;
}

/** In order of size. A row without a size has no place on a logarithmic axis. */
export function pointsOf({ results }: Report): Point[] {
  const points = new Map(timedRows(results).map((row) => [row.key, measuredPoint(row)]));
  for (const { subject: key, bytes, node, device, peer, baseline, current, verdict } of rowsOf(results, 'comparison')) {
    const compared = { current: figuresOf(current), baseline: figuresOf(baseline), isSlower: verdict === 'slower' };
    points.set(key, { ...points.get(key), key, node, device, peer, bytes: bytes ?? 0, ...compared });
  }
  return [...points.values()].filter(({ bytes }) => bytes > 0).sort((a, b) => a.bytes - b.bytes);
}
