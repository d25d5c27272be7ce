import { randomInt } from 'node:crypto';
import { chooseDevices } from '../jobs/devices.ts';
import { DEFAULT_STREAMS, findLimits, type StressRows, stressEventsOnAll } from '../jobs/events.ts';
import type { Place } from '../jobs/protocol.ts';
import type { Session } from '../jobs/session.ts';
import { usageError } from '../report/errors.ts';
import { parseDurationMs, plural } from '../report/units.ts';
import { addBlockingFlag, applyBlocking, type BlockingFlags } from './shared/blocking.ts';
import type { CommandDefinition, Context } from './shared/command.ts';
import { addFindings, onEach } from './shared/each-device.ts';
import { flag, integer } from './shared/flags.ts';
import { runtimeFlags } from './shared/global-options.ts';
import { askDriver, openWorkingDevices } from './shared/open-devices.ts';
import { openSession } from './shared/session.ts';

const DEFAULT_OPERATIONS = 5000;
const MAX_SEED = 2 ** 32 - 1;
const MAX_STREAMS = 1000;
/** The runtime keeps a default stream for each device, and may keep more of its own. */
const RUNTIME_STREAMS = 8;

interface StressFlags extends BlockingFlags {
  streams?: number;
  iters?: number;
  duration?: number;
  seed?: number;
  pool: boolean;
  fastLaunch?: boolean;
  fastSync?: boolean;
  limits?: boolean;
}

function refuseContradictions(flags: StressFlags): void {
  if (flags.duration === 0) throw usageError('--duration 0 tests nothing', 'Give a duration such as 30s.');
  if (flags.duration !== undefined && flags.iters !== undefined) {
    throw usageError('--iters and --duration each say when to stop', 'Keep one of them.');
  }
  const { streams, iters, duration, seed, pool, fastLaunch, fastSync } = flags;
  if (flags.limits && [streams, iters, duration, seed, fastLaunch, fastSync, pool ? undefined : 1].some(isGiven)) {
    throw usageError('--limits counts streams and events, and runs no graph', 'Give it without the other flags.');
  }
}

function isGiven(value: unknown): boolean {
  return value !== undefined;
}

async function requireStreams(session: Session, streams: number): Promise<void> {
  const { soc, capabilities } = await session.runtime(0);
  const most = Math.floor(((capabilities.maxStreams ?? Number.POSITIVE_INFINITY) - RUNTIME_STREAMS) / 2);
  if (streams <= most) return;
  const message = `${soc} has too few streams for ${streams}, each with a secondary one`;
  throw usageError(message, `Give --streams at most ${most}.`);
}

async function reportLimits(context: Context, session: Session, places: Place[]): Promise<void> {
  context.progress('counting streams and events');
  const succeeded = await onEach(context, places, (place) => findLimits(session, place));
  context.report.results.push(...succeeded.flatMap(({ value }) => value));
}

async function stress(context: Context, session: Session, places: Place[], flags: StressFlags): Promise<void> {
  const { report } = context;
  const { streams = DEFAULT_STREAMS, seed = randomInt(MAX_SEED), duration, fastLaunch, fastSync } = flags;
  const operations = flags.iters ?? (duration === undefined ? DEFAULT_OPERATIONS : undefined);
  Object.assign(report.options, { streams, seed, iters: operations });
  const latest = new Map<string, StressRows>();
  // Deferred, so that a long run that is stopped still shows how far it got.
  context.defer(() => void report.results.push(...[...latest.values()].sort((a, b) => a.device - b.device)));
  const onRows = (rows: StressRows[]): void => {
    for (const row of rows) {
      latest.set(row.key, row);
      if (row.kind !== 'event-stress') continue;
      context.progress(`device ${row.device}: ${plural(row.operations, 'operation')}, seed ${seed}`);
    }
  };
  const poolings = flags.pool ? [true, false] : [false];
  const durationMs = duration === undefined ? undefined : duration / poolings.length;
  for (const pooled of poolings) {
    const options = { streams, seed, pooled, fastLaunch, fastSync, operations, durationMs, onRows };
    const { findings } = await stressEventsOnAll(session, places, options);
    const runtime = runtimeFlags(context.global);
    const onSameRuntime = (advice: string | null): string | null =>
      advice?.replace(/ascend-rt event-stress .*/, (line) => [line, ...runtime].join(' ')) ?? null;
    addFindings(
      context,
      findings.map((finding) => ({ ...finding, advice: onSameRuntime(finding.advice) })),
    );
    if (findings.length > 0) return;
  }
}

export const command: CommandDefinition<StressFlags> = {
  uses: 'devices',
  configure(declared) {
    const operations = `operations in each run (default: ${DEFAULT_OPERATIONS})`;
    const streams = `streams, each with a secondary one (default: ${DEFAULT_STREAMS})`;
    declared
      .description('Run a random graph of copies, records, waits and callbacks, and prove its order by its data.')
      .addOption(flag('--streams <count>', streams, integer(1, MAX_STREAMS)))
      .addOption(flag('-n, --iters <count>', operations, integer(1, Number.MAX_SAFE_INTEGER)))
      .addOption(flag('--duration <duration>', 'go on for this long in all instead', parseDurationMs))
      .addOption(flag('--seed <number>', 'repeat the graph of an earlier run (default: random)', integer(0, MAX_SEED)))
      .option('--no-pool', 'only the run that makes and destroys each event, without the pooled one')
      .option('--fast-launch', 'make streams that allocate up front')
      .option('--fast-sync', 'make streams whose waits keep a CPU core busy')
      .option('--limits', 'find how many streams and events can be had, by taking them all for a moment');
    addBlockingFlag(declared);
  },
  examples: (name) => [
    name,
    `${name} --devices 0 --streams 16 --duration 10m`,
    `${name} --limits`,
    `${name} --sim --fault early-event`,
  ],
  async run(context, flags) {
    refuseContradictions(flags);
    applyBlocking(context, flags);
    const session = await openSession(context);
    const chosen = await chooseDevices(session, 0, context.global.devices);
    await requireStreams(session, flags.streams ?? DEFAULT_STREAMS);
    const opened = await openWorkingDevices(context, session, chosen, await askDriver(session, chosen));
    const places = opened.map(({ place }) => place);
    if (flags.limits) await reportLimits(context, session, places);
    else await stress(context, session, places, flags);
  },
};
