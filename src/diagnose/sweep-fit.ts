import { COLLECTIVES } from '../catalog/collectives.ts';
import { sum } from '../report/collections.ts';
import { type CollectiveRow, type FitRow, sweepKey } from '../report/rows/collective.ts';
import { bandwidthGBps } from '../report/units.ts';

const MIN_SIZES = 3;
/** Unless size explains this share of the largest time, the sweep says nothing about bandwidth. */
const MIN_TRANSFER_SHARE = 0.2;

/** Fits time = latency + bytes / bandwidth by least squares on relative error, so that small sizes count too. */
export function fitSweep(rows: readonly CollectiveRow[]): FitRow | undefined {
  const last = rows.at(-1);
  const points = rows.map(({ bytes, timeUs }) => ({ bytes, timeUs: timeUs.median })).filter(({ timeUs }) => timeUs > 0);
  if (!last || new Set(points.map(({ bytes }) => bytes)).size < MIN_SIZES) return undefined;
  const weighted = (value: (point: (typeof points)[number]) => number): number =>
    sum(points.map((point) => value(point) / point.timeUs ** 2));
  const meanBytes = weighted(({ bytes }) => bytes) / weighted(() => 1);
  const meanUs = weighted(({ timeUs }) => timeUs) / weighted(() => 1);
  const usPerByte =
    weighted(({ bytes, timeUs }) => (bytes - meanBytes) * (timeUs - meanUs)) /
    weighted(({ bytes }) => (bytes - meanBytes) ** 2);
  const reachesBandwidth = usPerByte * last.bytes >= MIN_TRANSFER_SHARE * last.timeUs.median;
  const peakAlgBwGBps = reachesBandwidth ? bandwidthGBps(1, usPerByte) : null;
  const { collective, ranks, nodes, dataType, op, inPlace, root, uneven, shift } = last;
  return {
    kind: 'fit',
    key: sweepKey('fit', last),
    ...{ collective, ranks, nodes, dataType, op, inPlace, root, uneven, shift },
    latencyUs: Math.max(0, meanUs - usPerByte * meanBytes),
    peakAlgBwGBps,
    peakBusBwGBps: peakAlgBwGBps === null ? null : peakAlgBwGBps * COLLECTIVES[collective].busFactor(ranks),
  };
}
