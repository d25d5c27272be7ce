import type { Row } from './report.ts';
import type { Clock, Expectation } from './rows/common.ts';
import type { Summary } from './statistics.ts';
import { plural } from './units.ts';

/** What comparisons and charts need of a row, of whichever kind. */
export interface TimedRow {
  kind: string;
  key: string;
  timeUs: Summary;
  bytes?: number | null;
  clock?: Clock;
  method?: string;
  node?: number;
  device?: number | null;
  peer?: number | null;
  bandwidthGBps?: number | null;
  busBwGBps?: number | null;
  algBwGBps?: number | null;
  expected?: Expectation;
}

const PLACE_PARAMETERS = ['node', 'device', 'peer'];

/** How a key's parameters read in a title. The others read as their name and value. */
const PHRASES = new Map<string, (value: string) => string>([
  ...['collective', 'direction', 'hostMemory', 'dataType', 'op', 'name'].map((name) => [name, String] as const),
  ['ranks', (value) => plural(Number(value), 'rank')],
  ['nodes', (value) => (value === '1' ? '' : `${value} nodes`)],
  ['node', (value) => (value === '0' ? '' : `node ${value}`)],
  ['inPlace', () => 'in place'],
]);

export function timedRows(rows: readonly Row[]): TimedRow[] {
  return (rows as readonly Partial<TimedRow>[]).filter((row): row is TimedRow => Number.isFinite(row.timeUs?.median));
}

/** The figure that people quote: a copy's bandwidth, or a collective's bus bandwidth when it has one. */
export function headlineGBps(row: TimedRow): number | null {
  return row.bandwidthGBps ?? (row.busBwGBps || row.algBwGBps) ?? null;
}

/** A key's parts in order: `name=value` for a parameter, or a bare word for a kind. A value may hold a slash. */
function partsOf(key: string): string[] {
  const firstParameter = key.search(/\/\w+=/);
  if (firstParameter < 0) return key.split('/');
  return [...key.slice(0, firstParameter).split('/'), ...key.slice(firstParameter + 1).split(/\/(?=\w+=)/)];
}

/** A key's parts as names and values. A bare word has no name. */
export function parametersOf(key: string): [name: string | undefined, value: string][] {
  return partsOf(key).map((part) => {
    const [, name, value = part] = /^(\w+)=(.*)$/s.exec(part) ?? [];
    return [name, value];
  });
}

function without(key: string, parameters: string[]): string {
  const parts = partsOf(key);
  return parts.filter((part) => !parameters.some((name) => part.startsWith(`${name}=`))).join('/');
}

/** What all sizes of one sweep share. */
export function seriesKey(key: string): string {
  return without(key, ['bytes']);
}

/** What the same sweep on different devices or links shares. */
export function familyKey(key: string): string {
  return without(key, ['bytes', ...PLACE_PARAMETERS]);
}

/** A key in words, such as `allreduce, 8 ranks, fp32, sum`. */
export function describeKey(key: string): string {
  const phrases = parametersOf(key).map(([name, value]) => {
    if (name === undefined) return value === 'collective' ? '' : value;
    return PHRASES.get(name)?.(value) ?? (value === 'true' ? name : `${name} ${value}`);
  });
  return phrases.filter(Boolean).join(', ');
}

/** A row's device or link in few characters, such as `3` or `node 1: 2 -> 5`. */
export function describePlace({ node, device, peer }: Pick<TimedRow, 'node' | 'device' | 'peer'>): string {
  return `${node ? `node ${node}: ` : ''}${device}${typeof peer === 'number' ? ` -> ${peer}` : ''}`;
}
