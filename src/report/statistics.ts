import { itemAt } from './collections.ts';

/** A set of samples, in the unit that its field names. */
export interface Summary {
  median: number;
  /** Median absolute deviation from the median; `null` for one sample, which has no spread. */
  mad: number | null;
  min: number;
  max: number;
  samples: number;
}

/** Scales a MAD to the standard deviation of a normal distribution. */
export const MAD_TO_SIGMA = 1.4826;

/** The value below which `share` (0 to 1) of the ascending `sorted` lies, interpolated. */
export function quantile(sorted: ArrayLike<number>, share: number): number {
  const position = (sorted.length - 1) * share;
  const below = itemAt(sorted, Math.floor(position));
  return below + (itemAt(sorted, Math.ceil(position)) - below) * (position % 1);
}

export function median(values: ArrayLike<number>): number {
  return quantile(Float64Array.from(values).sort(), 0.5);
}

export function summarize(samples: ArrayLike<number>): Summary {
  const sorted = Float64Array.from(samples).sort();
  const middle = quantile(sorted, 0.5);
  return {
    median: middle,
    mad: sorted.length > 1 ? median(sorted.map((sample) => Math.abs(sample - middle))) : null,
    min: itemAt(sorted, 0),
    max: itemAt(sorted, sorted.length - 1),
    samples: sorted.length,
  };
}

/** The standard error of the median as a share of it; `null` without a spread. */
export function relativeErrorOfMedian({ median: middle, mad, samples }: Summary): number | null {
  if (mad === null || middle <= 0) return null;
  return (Math.sqrt(Math.PI / 2) * MAD_TO_SIGMA * mad) / Math.sqrt(samples) / middle;
}
