import type { Entry } from '../../formats/profiler/entries.ts';
import type { TimeByName } from '../../report/rows/profile.ts';
import { median } from '../../report/statistics.ts';

/** Graph mode and HCCL give every task a name of its own, so names can be as many as rows. */
export const MAX_NAMES = 100_000;

export type Total = Pick<Entry, 'name' | 'type' | 'core' | 'count' | 'totalNs' | 'minNs' | 'maxNs'>;

function toMicroseconds(timeNs: number | null): number | null {
  return timeNs === null ? null : timeNs / 1000;
}

export function percentOf(part: number, whole: number): number | null {
  return whole > 0 ? (100 * part) / whole : null;
}

/** Time by name, in bounded memory: when the names become too many, the shorter half is forgotten. */
export class Totals {
  /** The most that any name can have lost by being forgotten. */
  maxShortfallNs = 0;
  private totalNs = 0;
  private readonly byName = new Map<string, Total>();

  add(name: string, { type, core, count, totalNs, minNs, maxNs }: Omit<Total, 'name'>): void {
    this.totalNs += totalNs;
    const total = this.byName.get(name);
    if (!total) {
      if (this.byName.size === MAX_NAMES) this.forgetShorterHalf();
      this.byName.set(name, { name, type, core, count, totalNs, minNs, maxNs });
      return;
    }
    total.count += count;
    total.totalNs += totalNs;
    total.minNs = total.minNs === null || minNs === null ? null : Math.min(total.minNs, minNs);
    total.maxNs = total.maxNs === null || maxNs === null ? null : Math.max(total.maxNs, maxNs);
  }

  longest(count: number): Total[] {
    return [...this.byName.values()].sort((a, b) => b.totalNs - a.totalNs).slice(0, count);
  }

  figuresOf({ name, count, totalNs, minNs, maxNs }: Total): Omit<TimeByName, 'key'> {
    return {
      name,
      count,
      totalUs: totalNs / 1000,
      minUs: toMicroseconds(minNs),
      maxUs: toMicroseconds(maxNs),
      sharePercent: percentOf(totalNs, this.totalNs),
    };
  }

  private forgetShorterHalf(): void {
    const limitNs = median(Float64Array.from(this.byName.values(), (total) => total.totalNs));
    for (const total of this.byName.values()) {
      if (total.totalNs <= limitNs) this.byName.delete(total.name);
    }
    this.maxShortfallNs += limitNs;
  }
}
