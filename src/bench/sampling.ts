import type { StopReason } from '../report/rows/common.ts';
import { relativeErrorOfMedian, summarize } from '../report/statistics.ts';
import { MIB } from '../report/units.ts';

const MIN_SAMPLES = 7;
const MAX_SAMPLES = 224;
const MAX_SAMPLES_PER_ROUND = 32;
/** The standard error of the median, as a share of it, below which more samples would tell us nothing new. */
const STEADY_ERROR = 0.01;
const DEFAULT_BUDGET_MS = 1000;
/** A sample moves about this much, so that its two events are a small part of it. */
const BYTES_PER_SAMPLE = 8 * MIB;
const MAX_CALLS_PER_SAMPLE = 20;

export interface SamplingPlan {
  /** Exactly this many timed calls. Without it, sampling goes on until the median is steady. */
  calls?: number;
  warmupCalls?: number;
  /** Goes on for this long, whatever the median does. */
  durationMs?: number;
  /** The host time after which an unsteady median is accepted. */
  budgetMs?: number;
}

/** Depends on the size alone, so that two runs time the same thing. */
export function callsPerSample(bytes: number, { calls }: SamplingPlan): number {
  const bySize = Math.min(MAX_CALLS_PER_SAMPLE, Math.floor(BYTES_PER_SAMPLE / Math.max(1, bytes)));
  return Math.max(1, Math.min(bySize, Math.floor((calls ?? Number.POSITIVE_INFINITY) / MIN_SAMPLES)));
}

/** The next round's batches when `calls` are still to be made. */
export function splitCalls(calls: number, batchCalls: number): number[] {
  const batches = Math.min(MAX_SAMPLES_PER_ROUND, Math.ceil(calls / batchCalls));
  return Array.from({ length: batches }, (_, index) => Math.min(batchCalls, calls - index * batchCalls));
}

/** Decides, round by round, how much more to measure at one size. It is told the time, and reads no clock. */
export class Sampler {
  readonly batchCalls: number;
  readonly samplesUs: number[] = [];
  private warmupLeft: number;
  private callsMade = 0;

  constructor(
    bytes: number,
    private readonly plan: SamplingPlan,
  ) {
    this.batchCalls = callsPerSample(bytes, plan);
    this.warmupLeft = plan.warmupCalls ?? this.batchCalls;
  }

  /** The calls in each batch of the next warm-up round; empty once warm. */
  nextWarmup(): number[] {
    const batches = splitCalls(this.warmupLeft, this.batchCalls);
    for (const calls of batches) this.warmupLeft -= calls;
    return batches;
  }

  /** The calls in each batch of the next timed round, or why there is none. */
  nextRound(elapsedMs: number): number[] | StopReason {
    const { calls, durationMs, budgetMs = DEFAULT_BUDGET_MS } = this.plan;
    const taken = this.samplesUs.length;
    if (calls !== undefined)
      return this.callsMade < calls ? splitCalls(calls - this.callsMade, this.batchCalls) : 'count';
    if (taken >= MIN_SAMPLES) {
      if (durationMs !== undefined && elapsedMs >= durationMs) return 'duration';
      if (durationMs === undefined && this.isSteady()) return 'steady';
      if (durationMs === undefined && (elapsedMs >= budgetMs || taken >= MAX_SAMPLES)) return 'budget';
    }
    return splitCalls(MIN_SAMPLES * this.batchCalls, this.batchCalls);
  }

  /** Takes a round's batches with the time that each took. */
  add(batches: readonly number[], batchTimesUs: readonly number[]): void {
    for (const [index, calls] of batches.entries()) {
      this.callsMade += calls;
      this.samplesUs.push((batchTimesUs[index] ?? Number.NaN) / calls);
    }
  }

  private isSteady(): boolean {
    return (relativeErrorOfMedian(summarize(this.samplesUs)) ?? 0) <= STEADY_ERROR;
  }
}
