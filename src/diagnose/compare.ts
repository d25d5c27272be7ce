import { groupBy } from '../report/collections.ts';
import type { Finding } from '../report/findings.ts';
import type { Report } from '../report/report.ts';
import type { ComparedFigures, ComparisonRow } from '../report/rows/comparison.ts';
import { summarize } from '../report/statistics.ts';
import { headlineGBps, seriesKey, type TimedRow, timedRows } from '../report/timed-rows.ts';
import {
  checkHealth,
  checkMethods,
  checkOrigins,
  isTimedAlike,
  type MatchedPair,
  nothingInCommon,
} from './compare/comparable.ts';
import { environmentFindings } from './compare/environment.ts';
import { rowFindings } from './compare/findings.ts';
import {
  convincingStreak,
  type Judgement,
  judgeRow,
  settleCrowds,
  settleStreaks,
  unjudged,
} from './compare/verdicts.ts';

export const DEFAULT_MAX_REGRESSION_PERCENT = 10;

export interface CompareOptions {
  /** How much longer a row may take, in percent. */
  maxRegression?: number;
  allowSimulated?: boolean;
  allowOtherMethod?: boolean;
}

export interface Comparison {
  rows: ComparisonRow[];
  findings: Finding[];
}

interface Match {
  /** Either side, for the parameters. */
  row: TimedRow;
  baseline?: TimedRow;
  current?: TimedRow;
  judgement: Judgement;
}

/** Rows that repeat a key are samples of one measurement; the middle one speaks for the other fields. */
function pooled(repeats: [TimedRow, ...TimedRow[]]): TimedRow {
  if (repeats.length === 1) return repeats[0];
  const middle = repeats.toSorted((a, b) => a.timeUs.median - b.timeUs.median)[repeats.length >> 1] ?? repeats[0];
  return { ...middle, timeUs: summarize(repeats.map(({ timeUs }) => timeUs.median)) };
}

function byKey(report: Report): Map<string, TimedRow> {
  const groups = groupBy(timedRows(report.results), ({ key }) => key);
  return new Map([...groups].map(([key, repeats]) => [key, pooled(repeats)]));
}

function judgePair(baseline: TimedRow | undefined, current: TimedRow | undefined, options: CompareOptions): Judgement {
  if (!baseline || !current) return unjudged(baseline ? 'missing' : 'added');
  if (!options.allowOtherMethod && !isTimedAlike([baseline, current])) return unjudged('unclear', 'timed another way');
  return judgeRow(baseline.timeUs, current.timeUs, (options.maxRegression ?? DEFAULT_MAX_REGRESSION_PERCENT) / 100);
}

/** Every key of either run, sweep by sweep and in order of size. */
function matchSweeps(before: Map<string, TimedRow>, after: Map<string, TimedRow>, options: CompareOptions): Match[][] {
  const matches = [...new Map([...before, ...after])].map(([key, row]) => {
    const [baseline, current] = [before.get(key), after.get(key)];
    return { row, baseline, current, judgement: judgePair(baseline, current, options) };
  });
  const sweeps = [...groupBy(matches, ({ row }) => seriesKey(row.key)).values()];
  return sweeps.map((sweep) => sweep.toSorted((a, b) => (a.row.bytes ?? 0) - (b.row.bytes ?? 0)));
}

function figuresOf(row: TimedRow | undefined): ComparedFigures | null {
  return row ? { timeUs: row.timeUs, bandwidthGBps: headlineGBps(row) } : null;
}

function comparisonRow({ row, baseline, current, judgement: { leaning, ...judged } }: Match): ComparisonRow {
  return {
    kind: 'comparison',
    key: `comparison/${row.key}`,
    subject: row.key,
    bytes: row.bytes ?? null,
    node: row.node,
    device: row.device ?? undefined,
    peer: row.peer ?? undefined,
    ...judged,
    baseline: figuresOf(baseline),
    current: figuresOf(current),
  };
}

/**
 * Judges every timed row of `current` against the row of `baseline` with the same key.
 * Throws a usage error when the two cannot be compared at all.
 */
export function compareReports(baseline: Report, current: Report, options: CompareOptions = {}): Comparison {
  const [before, after] = [byKey(baseline), byKey(current)];
  const pairs = [...after].flatMap(([key, row]): MatchedPair[] => {
    const earlier = before.get(key);
    return earlier ? [[earlier, row]] : [];
  });
  const origins = checkOrigins(baseline, current, options.allowSimulated);
  if (pairs.length === 0) throw nothingInCommon(before.values().next().value, after.values().next().value);
  const methods = checkMethods(pairs, options.allowOtherMethod);

  const sweeps = matchSweeps(before, after, options);
  for (const sweep of sweeps) {
    const judgements = sweep.flatMap((match) => (match.baseline && match.current ? match.judgement : []));
    settleStreaks(judgements, convincingStreak(pairs.length));
    settleCrowds(judgements, sweeps.length);
  }
  const rows = sweeps.flat().map(comparisonRow);
  const findings = [
    ...rowFindings(rows, current, options.maxRegression ?? DEFAULT_MAX_REGRESSION_PERCENT),
    ...origins,
    ...methods,
    ...checkHealth(baseline, 'baseline'),
    ...environmentFindings(baseline, current),
  ];
  return { rows, findings };
}
