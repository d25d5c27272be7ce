import { groupBy, itemAt } from '../../report/collections.ts';
import type { Report } from '../../report/report.ts';
import { describeKey, describePlace, familyKey, seriesKey } from '../../report/timed-rows.ts';
import { formatBytes } from '../../report/units.ts';
import { type Figures, type Point, pointsOf, type Source } from './points.ts';

/** One line, or one bar for each category. */
export interface Series {
  label: string;
  source: Source;
  /** A baseline shares the colour of the line that it is the baseline of. */
  colorIndex: number;
  points: { x: number | string; y: number; isSlower: boolean }[];
}

export interface HeatCell {
  row: number;
  column: number;
  /** Of the fastest link. */
  share: number;
  text: string;
  tooltip: string;
  isSlower: boolean;
}

/** What the page's script needs to draw one chart. */
export type Chart = { title: string } & (
  | { type: 'lines'; unit: string; logarithmic: boolean; series: Series[] }
  | { type: 'bars'; unit: string; series: Series[] }
  | { type: 'heat-map'; devices: string[]; cells: HeatCell[] }
);

const SOURCES: Source[] = ['current', 'baseline', 'expected'];

function seriesOf(
  points: Point[],
  figure: keyof Figures,
  xOf: (point: Point) => number | string,
  place = '',
): Series[] {
  const all = SOURCES.map((source) => ({
    label: source === 'current' ? place || 'this run' : `${place} ${source}`.trim(),
    source,
    colorIndex: 0,
    points: points.flatMap((point) => {
      const y = point[source]?.[figure];
      return y ? { x: xOf(point), y, isSlower: source === 'current' && point.isSlower === true } : [];
    }),
  }));
  return all.filter((series) => series.points.length > 0);
}

function placeLabel(point: Point): string {
  return point.node || typeof point.peer === 'number' ? describePlace(point) : `device ${point.device}`;
}

function sweepCharts(name: string, bandwidthUnit: string, points: Point[]): Chart[] {
  const sweeps = [...groupBy(points, ({ key }) => seriesKey(key)).values()];
  const lines = (figure: keyof Figures): Series[] =>
    sweeps.flatMap((sweep, colorIndex) => {
      const place = sweeps.length > 1 ? placeLabel(sweep[0]) : '';
      return seriesOf(sweep, figure, ({ bytes }) => bytes, place).map((series) => ({ ...series, colorIndex }));
    });
  return [
    {
      type: 'lines',
      title: `Bandwidth: ${name}`,
      unit: bandwidthUnit,
      logarithmic: false,
      series: lines('bandwidthGBps'),
    },
    { type: 'lines', title: `Latency: ${name}`, unit: 'µs', logarithmic: true, series: lines('timeUs') },
  ];
}

function heatMap(title: string, links: Point[]): Chart {
  const ids = [...new Set(links.flatMap(({ device, peer }) => [device ?? 0, peer ?? 0]))].sort((a, b) => a - b);
  const fastest = links.reduce((most, { current }) => Math.max(most, current?.bandwidthGBps ?? 0), 0);
  const cells = links.flatMap((link): HeatCell[] => {
    const bandwidth = link.current?.bandwidthGBps;
    if (!bandwidth) return [];
    const before = link.baseline?.bandwidthGBps;
    const tooltip = `${describePlace(link)}: ${bandwidth.toFixed(2)} GB/s${before ? `, baseline ${before.toFixed(2)}` : ''}`;
    const [row, column] = [ids.indexOf(link.device ?? 0), ids.indexOf(link.peer ?? 0)];
    const text = bandwidth.toFixed(bandwidth < 100 ? 1 : 0);
    return [{ row, column, share: bandwidth / fastest, text, tooltip, isSlower: link.isSlower === true }];
  });
  return { type: 'heat-map', title, devices: ids.map(String), cells };
}

function heatMaps(name: string, links: Point[]): Chart[] {
  const nodes = [...groupBy(links, ({ node }) => node ?? 0)];
  return nodes.map(([node, own]) => heatMap(`Links, GB/s: ${name}${nodes.length > 1 ? `, node ${node}` : ''}`, own));
}

function familyCharts(key: string, points: Point[]): Chart[] {
  const name = describeKey(key);
  const unit = key.includes('/ranks=') && !key.includes('/ranks=1/') ? 'bus GB/s' : 'GB/s';
  const largestBytes = (points.findLast(({ current }) => current) ?? itemAt(points, 0)).bytes;
  const largest = points.filter(({ bytes }) => bytes === largestBytes);
  const atLargest = `${name}, ${formatBytes(largestBytes)}`;
  const sweeps = largest.length < points.length ? sweepCharts(name, unit, points) : [];
  const links = largest.filter(({ peer }) => typeof peer === 'number');
  if (links.length > 0) return [...sweeps, ...heatMaps(atLargest, links)];
  if (sweeps.length > 0) return sweeps;
  const place = (point: Point): string => (typeof point.device === 'number' ? describePlace(point) : '');
  return [{ type: 'bars', title: `Bandwidth: ${atLargest}`, unit, series: seriesOf(largest, 'bandwidthGBps', place) }];
}

/** Bandwidth and latency against size for each sweep, bars for a single size, and a heat map for links. */
export function chartsOf(report: Report): Chart[] {
  const families = [...groupBy(pointsOf(report), ({ key }) => familyKey(key))];
  const charts = families.flatMap(([key, points]) => familyCharts(key, points));
  return charts.filter((chart) => (chart.type === 'heat-map' ? chart.cells : chart.series).length > 0);
}
