import type { RowBase } from './common.ts';
import type { KernelRows } from './kernel.ts';
import type { TraceRows } from './trace.ts';

export interface TimeByName extends RowBase {
  name: string;
  count: number;
  totalUs: number;
  /** Of one task or call. */
  minUs: number | null;
  maxUs: number | null;
  /** Of all operators' time, or of all calls at the same level, listed or not. */
  sharePercent: number | null;
}

/** Over all devices. */
export interface OperatorRow extends TimeByName {
  kind: 'operator';
  type: string | null;
  /** What ran it, such as `AI_CORE`, `AI_CPU` or `HCCL`. */
  core: string | null;
}

/** The same time as the `operator` rows, by type. */
export interface OperatorTypeRow extends TimeByName {
  kind: 'operator-type';
}

export interface ApiRow extends TimeByName {
  kind: 'api';
  /** Levels contain each other (`acl` calls `runtime`), so their times must not be added. */
  level: string | null;
}

/** Where one device's time went. Compute + communication - overlap + idle = span. */
export interface DeviceTimeRow extends RowBase {
  kind: 'device-time';
  /** The file, the slices or the folder of totals that it comes from. */
  source: string;
  device: number | null;
  /** `timeline` counts tasks that ran side by side once. `sum` adds durations, for want of start times. */
  basis: 'timeline' | 'sum';
  tasks: number;
  /** The first task's start. It is text because a double cannot hold 19 digits. */
  startUs: string | null;
  spanUs: number | null;
  computeUs: number | null;
  communicationUs: number | null;
  overlapUs: number | null;
  idleUs: number | null;
}

export type ProfileTable =
  'op_summary' | 'kernel_details' | 'task_time' | 'op_statistic' | 'communication_statistic' | 'api_statistic';

export interface ProfileFileRow extends RowBase {
  kind: 'profile-file';
  path: string;
  table: ProfileTable;
  /** `null` for a file that was left out. */
  rows: number | null;
  /** The file that already shows the same work, which is why this one was left out. */
  coveredBy: string | null;
}

export type ProfileRows =
  OperatorRow | OperatorTypeRow | ApiRow | DeviceTimeRow | ProfileFileRow | TraceRows | KernelRows;
