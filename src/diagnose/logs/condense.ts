import { UNRECOGNISED_ERROR } from '../../catalog/errors/failures.ts';
import { foldInto, type Tally } from './tally.ts';

/** The lines of one report are written within this time. An ERROR line from before it may be unrelated. */
const SAME_REPORT_MS = 2000;

/** Of several vague lines, one with causes says most, and a bare exception or ERROR line least. */
function informationIn({ failure }: Tally): number {
  return failure.isCatchAll ? 0 : 1 + Math.min(1, failure.causes.length);
}

function opensReportOf(tally: Tally, main: Tally): boolean {
  const isComparable = tally.stamp && main.stamp && tally.stamp.clock === main.stamp.clock;
  const earlierMs = isComparable ? (main.stamp?.ms ?? 0) - (tally.stamp?.ms ?? 0) : 0;
  return tally.first.line < main.first.line && (tally.failure !== UNRECOGNISED_ERROR || earlierMs <= SAME_REPORT_MS);
}

/** One process's failures, in the order of their lines, with those that add nothing folded into the main one. */
export function condensed(all: Tally[]): Tally[] {
  const overridden = new Set(all.flatMap(({ failure }) => failure.overrides ?? []));
  const minor = all.filter(({ failure }) => failure.weight === 'vague' || overridden.has(failure.id));
  const major = all.filter((tally) => !minor.includes(tally));
  const [bestMinor] = minor.toSorted((a, b) => informationIn(b) - informationIn(a));
  if (!bestMinor) return all;
  const specific = major.find(({ failure }) => failure.weight === 'cause' || failure.weight === 'victim');
  const cameFirst = bestMinor.failure !== UNRECOGNISED_ERROR && bestMinor.first.line < (specific?.first.line ?? 0);
  const main = !specific || (specific.failure.isEnding && cameFirst) ? bestMinor : specific;
  for (const tally of minor) {
    if (tally === main) continue;
    foldInto(main, tally);
    if (opensReportOf(tally, main)) main.first = tally.first;
  }
  return all.filter((tally) => tally === main || major.includes(tally));
}
