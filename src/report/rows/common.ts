export interface RowBase {
  /** The row's parameters in one string, by which runs are matched. */
  key: string;
}

export type Clock = 'device' | 'host';

/** Which rule ended the sampling. */
export type StopReason = 'steady' | 'count' | 'budget' | 'duration';

/** What the cost model expects of a measurement. */
export interface Expectation {
  /** The description that it comes from. */
  machine: string;
  timeUs: number;
  /** The expected time over the measured one: 100 is as expected, less is slower. */
  reachedPercent: number;
}

/** A parameter that does not apply (`null` or `undefined`) is left out, so adding one keeps older keys valid. */
export function rowKey(kind: string, parameters: Record<string, string | number | boolean | null | undefined>): string {
  const present = Object.entries(parameters).filter(([, value]) => value !== null && value !== undefined);
  return [kind, ...present.map(([name, value]) => `${name}=${value}`)].join('/');
}
