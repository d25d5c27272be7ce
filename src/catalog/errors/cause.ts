/** Where a cause lies. `peer` is another rank of the job, whose own log says more. */
export type Place = 'node' | 'image' | 'configuration' | 'code' | 'peer';

export interface Cause {
  place: Place;
  summary: string;
  /** What tells it from the other causes of the same failure. */
  test: string;
  cure: string;
}
