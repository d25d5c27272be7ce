import { POINTERS } from '../../catalog/errors/clues.ts';
import type { Failure } from '../../catalog/errors/failure.ts';
import type { LogLine } from '../../report/rows/explanation.ts';
import type { Origin } from './origin.ts';
import { addMember, addMembers, foldInto, newTally, type Tally } from './tally.ts';
import type { Stamp } from './timestamps.ts';

/** Wide enough for the tracebacks of several ranks that are printed through one another. */
const MAX_GAP_LINES = 400;
const MAX_SPAN_MS = 60_000;

/** One recognised line. */
export interface Sighting {
  failures: Failure[];
  codes: string[];
  /** The whole line. */
  text: string;
  line: number;
  /** Made only for the few lines that may be shown. */
  quote(): LogLine;
  stamp: Stamp | undefined;
  origin: Origin;
}

function pointerIn(text: string): string | undefined {
  for (const [pattern, template] of POINTERS) {
    const match = pattern.exec(text);
    if (match) return template.replace(/\$(\d)/g, (_, group) => match[Number(group)] ?? '');
  }
  return undefined;
}

/** Of several vague lines, one with causes says most, and a bare exception or ERROR line least. */
function informationIn({ failure }: Tally): number {
  return failure.isCatchAll ? 0 : 1 + Math.min(1, failure.causes.length);
}

/**
 * The lines with which one process reports one failure: the framework's exception, CANN's message and its call
 * trace. They share a time and a process, though each may be on only one of them.
 */
export class Burst {
  process: string | undefined;
  private readonly tallies = new Map<string, Tally>();
  private stamp: Stamp | undefined;
  private lastLine = 0;
  private readonly origin: Partial<Origin> = {};

  /** `precedingStamp` is the last time in the file before the burst, for one that has none of its own. */
  constructor(private readonly precedingStamp: () => Stamp | undefined) {}

  continuesWith({ line, stamp }: Sighting): boolean {
    const isComparable = stamp && stamp.clock === this.stamp?.clock;
    const spanMs = isComparable ? Math.abs(stamp.ms - (this.stamp?.ms ?? 0)) : 0;
    return line - this.lastLine <= MAX_GAP_LINES && spanMs <= MAX_SPAN_MS;
  }

  add(sighting: Sighting): void {
    const { failures, codes, stamp, origin } = sighting;
    this.lastLine = sighting.line;
    if (stamp && (!this.stamp || (stamp.clock === 'local' && this.stamp.clock !== 'local'))) this.stamp = stamp;
    this.process ??= origin.process;
    this.origin.rank ??= origin.rank;
    this.origin.pid ??= origin.pid;
    this.origin.device ??= origin.device;
    for (const [index, failure] of failures.entries()) {
      const tally = this.tallies.get(failure.id) ?? newTally(failure, sighting.quote(), stamp);
      this.tallies.set(failure.id, tally);
      if (index === 0) tally.lines++;
      addMembers(tally.codes, codes);
      if (failure.weight === 'victim' && tally.pointsAt.size === 0) addMember(tally.pointsAt, pointerIn(sighting.text));
    }
  }

  /** Its failures, with the lines that add nothing folded into the one that says most. */
  close(file: string): Tally[] {
    const all = [...this.tallies.values()];
    const overridden = new Set(all.flatMap(({ failure }) => failure.overrides ?? []));
    const minor = all.filter(({ failure }) => failure.weight === 'vague' || overridden.has(failure.id));
    const major = all.filter((tally) => !minor.includes(tally));
    const main =
      major.find(({ failure }) => failure.weight === 'cause' || failure.weight === 'victim') ??
      minor.toSorted((a, b) => informationIn(b) - informationIn(a))[0];
    for (const tally of minor) {
      if (!main || tally === main) continue;
      foldInto(main, tally);
      if (tally.first.line < main.first.line) main.first = tally.first;
    }
    const kept = all.filter((tally) => tally === main || major.includes(tally));
    for (const tally of kept) this.attribute(tally, file);
    return kept;
  }

  private attribute(tally: Tally, file: string): void {
    if (tally.stamp?.clock !== 'local') tally.stamp = this.stamp ?? this.precedingStamp();
    if (tally.stamp?.clock === 'local') tally.lastMs = tally.stamp.ms;
    addMember(tally.processes, this.process && `${file}: ${this.process}`);
    addMember(tally.ranks, this.origin.rank);
    addMember(tally.pids, this.origin.pid);
    addMember(tally.devices, this.origin.device);
  }
}
