import type { CallLatency } from '../../report/rows/event.ts';

const SHORTEST_US = 0.01;
const BUCKETS_PER_DOUBLING = 32;
/** From 10 ns to past three hours. */
const BUCKETS = 40 * BUCKETS_PER_DOUBLING;
const MIN_COUNT_FOR_P99 = 100;

/** Percentiles of any number of durations in constant memory, which a run of hours needs. */
export class LatencyHistogram {
  private readonly buckets = new Float64Array(BUCKETS);
  private count = 0;
  private totalUs = 0;
  private maxUs = 0;

  add(durationUs: number): void {
    const doublings = Math.log2(Math.max(1, durationUs / SHORTEST_US));
    const bucket = Math.min(BUCKETS - 1, Math.round(doublings * BUCKETS_PER_DOUBLING));
    this.buckets[bucket] = (this.buckets[bucket] ?? 0) + 1;
    this.count++;
    this.totalUs += durationUs;
    this.maxUs = Math.max(this.maxUs, durationUs);
  }

  time<Value>(call: () => Value): Value {
    const startedMs = performance.now();
    const value = call();
    this.add((performance.now() - startedMs) * 1000);
    return value;
  }

  /** `null` when nothing was timed. */
  summary(): CallLatency | null {
    const { count, totalUs, maxUs } = this;
    if (count === 0) return null;
    return {
      count,
      callsPerSecond: totalUs > 0 ? (count / totalUs) * 1e6 : null,
      medianUs: this.quantileUs(0.5),
      p90Us: this.quantileUs(0.9),
      p99Us: count >= MIN_COUNT_FOR_P99 ? this.quantileUs(0.99) : null,
      maxUs,
    };
  }

  private quantileUs(share: number): number {
    let seen = 0;
    const bucket = this.buckets.findIndex((count) => {
      seen += count;
      return seen >= share * this.count;
    });
    return Math.min(this.maxUs, SHORTEST_US * 2 ** (bucket / BUCKETS_PER_DOUBLING));
  }
}
