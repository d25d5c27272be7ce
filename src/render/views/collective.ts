import { groupBy } from '../../report/collections.ts';
import { type Report, rowsOf } from '../../report/report.ts';
import { type CollectiveRow, describeSweep, sweepKey } from '../../report/rows/collective.ts';
import { formatBytes, plural } from '../../report/units.ts';
import { type Field, fieldTable } from '../field-table.ts';
import { type Cell, fixed, type Section, UNKNOWN, type View } from '../section.ts';

/** Below this difference between the slowest rank and the fastest, naming one would only point at noise. */
const NOTABLE_SKEW = 0.01;

function spreadOf({ timeUs: { mad, median } }: CollectiveRow): string {
  return mad === null || median === 0 ? UNKNOWN : `${((100 * mad) / median).toFixed(1)}%`;
}

function rankRangeOf({ rankTimesUs = [] }: CollectiveRow): string {
  const fastestUs = rankTimesUs.reduce((least, timeUs) => Math.min(least, timeUs), Number.POSITIVE_INFINITY);
  const slowestUs = rankTimesUs.reduce((most, timeUs) => Math.max(most, timeUs), 0);
  if (slowestUs <= fastestUs * (1 + NOTABLE_SKEW)) return 'even';
  return `#${rankTimesUs.indexOf(slowestUs)} +${(slowestUs - fastestUs).toFixed(1)} us`;
}

function checkOf({ wrongElements, checkFailed }: CollectiveRow): Cell {
  if (checkFailed) return { text: 'failed', tone: 'bad' };
  if (wrongElements === null) return { text: 'unchecked', tone: 'dim' };
  return wrongElements === 0 ? { text: 'ok', tone: 'good' } : { text: `${wrongElements} wrong`, tone: 'bad' };
}

const hasBandwidth = (row: CollectiveRow): boolean => row.algBwGBps !== null;

const fieldsFor = (peakGBps: number): Field<CollectiveRow>[] => [
  { header: 'size', cell: (row) => formatBytes(row.bytes), needs: (row) => row.collective !== 'barrier' },
  { header: 'time us', cell: (row) => fixed(row.timeUs.median, 2) },
  { header: 'spread', cell: spreadOf },
  { header: 'samples', cell: (row) => String(row.timeUs.samples), optional: true },
  { header: 'alg GB/s', cell: (row) => fixed(row.algBwGBps, 2), needs: hasBandwidth },
  {
    header: 'bus GB/s',
    cell: ({ busBwGBps }) => ({ text: fixed(busBwGBps, 2), bar: peakGBps && (busBwGBps ?? 0) / peakGBps }),
    needs: hasBandwidth,
  },
  {
    header: 'expected us',
    cell: (row) => fixed(row.expected?.timeUs, 2),
    needs: (row) => row.expected,
    optional: true,
  },
  { header: 'reached', cell: (row) => `${fixed(row.expected?.reachedPercent, 0)}%`, needs: (row) => row.expected },
  { header: 'ranks', cell: rankRangeOf, needs: (row) => row.rankTimesUs, optional: true },
  { header: 'data', cell: checkOf, align: 'left' },
];

function fitNotes(first: CollectiveRow, report: Report): string[] {
  const fit = rowsOf(report.results, 'fit').find(({ key }) => key === sweepKey('fit', first));
  if (!fit) return [];
  const peak = `peak ${fixed(fit.peakAlgBwGBps, 1)} GB/s (bus ${fixed(fit.peakBusBwGBps, 1)})`;
  return [
    `Fitted latency ${fit.latencyUs.toFixed(1)} us, ${fit.peakAlgBwGBps === null ? 'sizes too small to show a peak' : peak}.`,
  ];
}

function sectionOf(rows: [CollectiveRow, ...CollectiveRow[]], report: Report): Section {
  const [first] = rows;
  const peakGBps = rows.reduce((most, row) => Math.max(most, row.busBwGBps ?? 0), 0);
  const where = plural(first.ranks, 'rank') + (first.nodes > 1 ? ` on ${first.nodes} nodes` : '');
  return {
    title: `${describeSweep(first)}, ${where}, ${first.clock} clock${first.method === 'events-held' ? ', held' : ''}`,
    ...fieldTable(rows, fieldsFor(peakGBps)),
    notes: fitNotes(first, report),
  };
}

export const view: View<'collective'> = (rows, report) =>
  [...groupBy(rows, (row) => sweepKey('', row)).values()].map((sweep) => sectionOf(sweep, report));
