import { groupBy } from '../report/collections.ts';
import { errorFinding, type Finding, warningFinding } from '../report/findings.ts';
import type { CopyRow } from '../report/rows/copy.ts';
import { relativeErrorOfMedian } from '../report/statistics.ts';
import { formatBytes, plural } from '../report/units.ts';

/** On the host's clock a median seldom settles to the sampler's 1%, and a few percent mislead nobody. */
const NOTABLE_ERROR = 0.05;
const FLOOR_ADVICE = "ascend-rt devices shows the speed and width of the device's PCIe link, and the CPUs near it.";

/** The largest size, and at that size the fastest kind of host memory. */
function headlineOf(rows: CopyRow[]): CopyRow | undefined {
  return rows.toSorted((a, b) => b.bytes - a.bytes || a.timeUs.median - b.timeUs.median)[0];
}

/** Holds each device's largest upload to `--min-h2d`. */
export function h2dFloorFindings(rows: readonly CopyRow[], minGBps: number | undefined): Finding[] {
  const uploads = rows.filter(({ direction }) => direction === 'h2d');
  return [...groupBy(uploads, ({ node, device }) => `${node}/${device}`).values()].flatMap((ofDevice) => {
    const row = headlineOf(ofDevice);
    if (minGBps === undefined || row?.bandwidthGBps == null || row.bandwidthGBps >= minGBps) return [];
    const { node, device, bytes, bandwidthGBps } = row;
    const reached = `${bandwidthGBps.toFixed(2)} GB/s at ${formatBytes(bytes)}`;
    const message = `h2d on device ${device} reached ${reached}, under --min-h2d ${minGBps}`;
    return [errorFinding('slow', 'below-floor', message, FLOOR_ADVICE, [{ node, device }])];
  });
}

export function unsteadyCopyFindings(rows: readonly CopyRow[]): Finding[] {
  const unsteady = rows.filter(
    ({ stoppedBy, timeUs }) => stoppedBy === 'budget' && (relativeErrorOfMedian(timeUs) ?? 0) > NOTABLE_ERROR,
  ).length;
  if (unsteady === 0) return [];
  const message = `${plural(unsteady, 'median was', 'medians were')} still uncertain by over 5% when time ran out`;
  return [
    warningFinding('unsteady', message, 'Something else may be using the CPUs or devices. -n takes more samples.'),
  ];
}
