import type { RowBase } from './common.ts';

export const EVENT_CALLS = ['create', 'record', 'wait', 'query', 'synchronize'] as const;
export type EventCall = (typeof EVENT_CALLS)[number];

/** What one run of the random graph did. */
export interface StressFigures {
  operations: number;
  durationMs: number;
  /** How many times data came back to the host and was checked. */
  checks: number;
  /** Checks that found whole data of the wrong age, or a callback out of its turn. */
  misordered: number;
  /** Checks that found data that nobody wrote. */
  corrupted: number;
  eventsCreated: number;
  /** The share of the events taken that came from the pool. */
  reusePercent: number;
  peakLiveEvents: number;
  /** Events, streams and buffers left after teardown; `null` when the run was cut short. */
  leaks: number | null;
  /** The worker's resident memory after the first second's work, and at the end. */
  firstResidentBytes: number;
  lastResidentBytes: number;
}

interface StressRun extends RowBase {
  node: number;
  device: number;
  pooled: boolean;
  streams: number;
}

export interface EventStressRow extends StressRun, StressFigures {
  kind: 'event-stress';
  seed: number;
  operationsPerSecond: number | null;
}

/** On the host's clock, for single calls. Percentiles are good to 2%. */
export interface CallLatency {
  count: number;
  /** The count over the time spent in these calls. */
  callsPerSecond: number | null;
  medianUs: number;
  p90Us: number;
  /** `null` under 100 calls, which have no tail. */
  p99Us: number | null;
  maxUs: number;
}

export interface EventLatencyRow extends StressRun, CallLatency {
  kind: 'event-latency';
  call: EventCall;
}

export interface ResourceLimit {
  resource: 'streams' | 'events';
  obtained: number;
  /** What the vendor gives for the SoC. For streams it includes the runtime's own. */
  documented: number | null;
  /** How the runtime refused one more; `null` when it never did, so that `obtained` is only a lower bound. */
  refusal: string | null;
}

export interface LimitRow extends RowBase, ResourceLimit {
  kind: 'limit';
  node: number;
  device: number;
}

export type EventRows = EventStressRow | EventLatencyRow | LimitRow;
