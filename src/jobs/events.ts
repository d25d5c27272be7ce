import type { StressSetup, StressState } from '../bench/events/stress-run.ts';
import { errorFinding, type Finding } from '../report/findings.ts';
import { formatIdList } from '../report/id-lists.ts';
import { rowKey } from '../report/rows/common.ts';
import type { EventLatencyRow, EventStressRow, LimitRow } from '../report/rows/event.ts';
import { plural } from '../report/units.ts';
import { forEach } from './devices.ts';
import type { Measured } from './measured.ts';
import type { Place } from './protocol.ts';
import type { Session } from './session.ts';
import { taskModule } from './task-reference.ts';

const eventTasks = taskModule<typeof import('../bench/tasks/events.ts')>('events');

export const DEFAULT_STREAMS = 4;
const SLICE_MS = 1000;
const MISORDERED = 'event-order';

export type StressRows = EventStressRow | EventLatencyRow;

export interface StressOptions extends Partial<StressSetup> {
  seed: number;
  /** It ends at whichever of the two comes first, or at the first failed check. */
  operations?: number;
  durationMs?: number;
  /** Told, about once a second, of a device's rows so far. They replace the earlier ones with their keys. */
  onRows?(rows: StressRows[]): void;
}

function rowsOf({ node, device }: Place, { pooled, streams, seed }: StressSetup, state: StressState): StressRows[] {
  const { figures, latencies } = state;
  const run = { node, device, pooled, streams };
  const operationsPerSecond = figures.durationMs > 0 ? (1000 * figures.operations) / figures.durationMs : null;
  return [
    { kind: 'event-stress', key: rowKey('event-stress', run), ...run, seed, ...figures, operationsPerSecond },
    ...latencies.map((latency): EventLatencyRow => {
      return {
        kind: 'event-latency',
        key: rowKey('event-latency', { ...run, call: latency.call }),
        ...run,
        ...latency,
      };
    }),
  ];
}

function repeatAdvice(devices: number[], setup: StressOptions, operations: number | undefined): string {
  const { seed, streams = DEFAULT_STREAMS, pooled = true, fastLaunch, fastSync } = setup;
  const flags = [
    `--devices ${formatIdList(devices)} --seed ${seed} --streams ${streams}`,
    operations !== undefined && `--iters ${operations}`,
    !pooled && '--no-pool',
    fastLaunch && '--fast-launch',
    fastSync && '--fast-sync',
  ];
  return `To repeat it:\n  ascend-rt event-stress ${flags.filter(Boolean).join(' ')}`;
}

function findingsOfRun(place: Place, setup: StressSetup, { figures, firstFailure }: StressState): Finding[] {
  const { checks, misordered, corrupted, leaks, operations } = figures;
  const { node, device } = place;
  const repeat = repeatAdvice([device], setup, operations);
  const describe = (count: number, what: string): string =>
    `on device ${device}, ${count} of ${plural(checks, 'check')} found ${what}, first in operation ${firstFailure} of --seed ${setup.seed}`;
  const suspects = [{ node, device }];
  if (corrupted > 0)
    return [errorFinding('fault', 'wrong-data', describe(corrupted, 'damaged data'), repeat, suspects)];
  if (misordered > 0) {
    return [errorFinding('fault', MISORDERED, describe(misordered, 'work done out of order'), repeat, suspects)];
  }
  if (!leaks) return [];
  const message = `${plural(leaks, 'event, stream or buffer', 'events, streams or buffers')} leaked on device ${device}`;
  return [errorFinding('internal', 'leak', message, `This is a bug in ascend-rt; please report it. ${repeat}`)];
}

/** Runs a seeded random graph on one device, and checks its order by its data. */
export async function stressEvents(
  session: Session,
  place: Place,
  options: StressOptions,
): Promise<Measured<StressRows>> {
  const { seed, streams = DEFAULT_STREAMS, pooled = true, fastLaunch, fastSync } = options;
  const { operations = Number.MAX_SAFE_INTEGER, durationMs = Number.POSITIVE_INFINITY } = options;
  const setup = { seed, streams, pooled, fastLaunch, fastSync };
  const worker = session.worker(place);
  await worker.run(eventTasks.start, { id: place.device, setup });
  for (let leftMs = durationMs; leftMs > 0; ) {
    const state = await worker.run(eventTasks.advance, {
      untilOperations: operations,
      sliceMs: Math.min(SLICE_MS, leftMs),
    });
    options.onRows?.(rowsOf(place, setup, state));
    if (state.firstFailure !== null || state.figures.operations >= operations) break;
    leftMs = durationMs - state.figures.durationMs;
  }
  const state = await worker.run(eventTasks.finish, undefined);
  const rows = rowsOf(place, setup, state);
  options.onRows?.(rows);
  return { rows, findings: findingsOfRun(place, setup, state) };
}

/**
 * As `stressEvents`, on all the devices at once, with failures as findings. Order is kept by the runtime and the
 * driver as much as by a device, so a device that loses it is a suspect only when another keeps it.
 */
export async function stressEventsOnAll(
  session: Session,
  places: readonly Place[],
  options: StressOptions,
): Promise<Measured<StressRows>> {
  const { succeeded, failed, findings: bare } = await forEach(places, (place) => stressEvents(session, place, options));
  const failedDevices = [...new Set(failed.map(({ item }) => item.device))];
  const failures = bare.map((finding) => {
    if (finding.status !== 'fault') return finding;
    const repeat = repeatAdvice(failedDevices, options, options.operations);
    return { ...finding, advice: finding.advice ? `${finding.advice}\n${repeat}` : repeat };
  });
  const rows = succeeded.flatMap(({ value }) => value.rows);
  const findings = succeeded.flatMap(({ value }) => value.findings);
  const [first, ...others] = findings.filter(({ id }) => id === MISORDERED);
  if (!first || others.length + 1 < succeeded.length) return { rows, findings: [...failures, ...findings] };
  const alike = others.length > 0 ? '; so did every other device that finished, which points at the runtime' : '';
  return { rows, findings: [...failures, { ...first, message: `${first.message}${alike}`, suspects: [] }] };
}

/** For a moment it takes every stream, and then every event, that the device has left. */
export async function findLimits(session: Session, { node, device }: Place): Promise<LimitRow[]> {
  const limits = await session.worker({ node, device }).run(eventTasks.limits, device);
  return limits.map((limit) => {
    return { kind: 'limit', key: rowKey('limit', { node, device, resource: limit.resource }), node, device, ...limit };
  });
}
