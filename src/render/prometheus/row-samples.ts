import type { Row } from '../../report/report.ts';
import { parametersOf } from '../../report/timed-rows.ts';
import { fieldsOf } from '../fields.ts';
import type { Labels, Sample } from './exposition.ts';

/** Our names end in their unit. Prometheus wants base units, so each is given with its power of ten. */
const UNITS: [suffix: RegExp, unit: string, exponent: number][] = [
  [/Us$/, 'seconds', -6],
  [/Ms$/, 'seconds', -3],
  [/Ns$/, 'seconds', -9],
  [/GBps$/, 'bytes_per_second', 9],
  [/(^p|P)ercent$/, 'ratio', -2],
  [/MHz$/, 'hertz', 6],
  [/GTps$/, 'transfers_per_second', 9],
  [/(?<=[a-z])C$/, 'celsius', 0],
  [/(?<=[a-z])W$/, 'watts', 0],
  [/(?<=[a-z])V$/, 'volts', 0],
];
/** Text fields with few values, each of which is worth an alert. */
const STATES = ['outcome', 'verdict', 'health'];
/** Prometheus keeps these endings for counters and histograms. */
const RESERVED_ENDING = /_(count|sum|bucket|total)$/;
/** Numbers that name a thing and measure nothing. */
const IDENTIFIER = /[a-z]Id$/;
/** Of a summary, the median and the spread are enough to follow over time. */
const SUMMARY_DETAILS = ['min', 'max', 'samples'];

function snakeCase(name: string): string {
  const words = name.replace(/([a-z\d])([A-Z])/g, '$1_$2').toLowerCase();
  return words.replace(/[^a-z\d]+/g, '_').replace(/^[_\d]+|_$/g, '');
}

function labelsOf({ key }: Row): Labels {
  const parameters = parametersOf(key).slice(1);
  return Object.fromEntries(parameters.map(([name = 'of', value]) => [snakeCase(name) || 'of', value]));
}

function metricName(words: string[]): string {
  return snakeCase(['ascend_rt', ...words].join('_')).replace(RESERVED_ENDING, '$&_value');
}

function numberSample(kind: string, path: string[], value: number): Pick<Sample, 'name' | 'value'> {
  const named = path.filter((word) => word !== 'median');
  const found = UNITS.find(([suffix]) => named.some((word) => suffix.test(word)));
  if (!found) return { name: metricName([kind, ...named]), value };
  const [suffix, unit, exponent] = found;
  const name = metricName([kind, ...named.map((word) => word.replace(suffix, '')), unit]);
  // Rounding drops the binary noise that scaling adds.
  return { name, value: Number((value * 10 ** exponent).toPrecision(12)) };
}

/** A row of any kind: its key's parameters are the labels, and each other number is a gauge. */
export function rowSamples(row: Row): Sample[] {
  const labels = labelsOf(row);
  return fieldsOf(row).flatMap(([path, value]): Sample[] => {
    const field = path.join('.');
    const help = `The field ${field} of ascend-rt's ${row.kind} rows.`;
    if (STATES.includes(field) && typeof value === 'string') {
      return [{ name: metricName([row.kind, field]), help, labels: { ...labels, [field]: value }, value: 1 }];
    }
    const isLabel = Object.hasOwn(labels, snakeCase(field)) || IDENTIFIER.test(field);
    const isDetail = path.length > 1 && SUMMARY_DETAILS.includes(path.at(-1) ?? '');
    if (isLabel || isDetail || (typeof value !== 'number' && typeof value !== 'boolean')) return [];
    return [{ ...numberSample(row.kind, path, Number(value)), help, labels }];
  });
}
