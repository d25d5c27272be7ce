import type { Clock } from '../../report/rows/common.ts';
import type { CopyMode, CopyPath } from '../../report/rows/copy.ts';
import { KIB, MIB } from '../../report/units.ts';
import type { Capabilities } from '../../runtime/backend.ts';

/** A whole page, so that the data between the guards is as well aligned as an allocation. */
export const GUARD_BYTES = 4 * KIB;

/**
 * The runtime splits a larger copy into several tasks, and a held stream whose queue is full would block the host for
 * ever. At this size the cost of queueing no longer shows.
 */
const MAX_HELD_COPY_BYTES = 64 * MIB;

/** What one worker is to copy. */
export interface CopySetup {
  /** One, or two that run against each other. */
  paths: CopyPath[];
  mode: CopyMode;
  offsetBytes: number;
  maxBytes: number;
}

export interface CopyTiming {
  clock: Clock;
  /** Whether all is queued before any of it may start, which keeps the cost of queueing out of the time. */
  held: boolean;
  method: string;
}

const HOST_METHODS: Record<CopyMode, string> = {
  queued: 'host-batch',
  blocking: 'host-blocking',
  synchronous: 'host-synchronous',
  latency: 'host-single',
};

/** Copies of ordinary memory are partly the host's own work, which a device's clock would miss. */
export function timingOf({ paths, mode }: CopySetup, bytes: number, { clock, hold }: Capabilities): CopyTiming {
  const deviceWorksAlone = mode === 'queued' && paths.every(({ hostMemory }) => (hostMemory ?? 'pinned') === 'pinned');
  if (!deviceWorksAlone || clock === 'host') return { clock: 'host', held: false, method: HOST_METHODS[mode] };
  const held = hold && bytes <= MAX_HELD_COPY_BYTES;
  return { clock, held, method: held ? 'events-held' : 'events' };
}
