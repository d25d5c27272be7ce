import { errorFinding, type Finding } from '../report/findings.ts';
import { type CollectiveRow, describeSweep } from '../report/rows/collective.ts';
import { formatBytes } from '../report/units.ts';

/** Holds the largest size of one sweep to `--min-busbw`. */
export function busFloorFindings(rows: readonly CollectiveRow[], minBusBwGBps: number | undefined): Finding[] {
  const largest = rows.at(-1);
  if (minBusBwGBps === undefined || largest?.busBwGBps == null || largest.busBwGBps >= minBusBwGBps) return [];
  const reached = `${largest.busBwGBps.toFixed(2)} GB/s of bus bandwidth at ${formatBytes(largest.bytes)}`;
  const message = `${describeSweep(largest)} reached ${reached}, under --min-busbw ${minBusBwGBps}`;
  return [errorFinding('slow', 'below-floor', message, 'ascend-rt check --level standard looks for a slow link.')];
}
