import type { CopyCheck } from '../../bench/copies/buffers.ts';
import type { CopySetup, CopyTiming } from '../../bench/copies/setup.ts';
import { Sampler, type SamplingPlan } from '../../bench/sampling.ts';
import { itemAt } from '../../report/collections.ts';
import type { StopReason } from '../../report/rows/common.ts';
import { type CopyPath, type CopyRow, type CopyVariant, copyKey, involvesHost } from '../../report/rows/copy.ts';
import { quantile, summarize } from '../../report/statistics.ts';
import { bandwidthGBps } from '../../report/units.ts';
import { mergeFindings } from '../failure-findings.ts';
import type { Session } from '../session.ts';
import { taskModule } from '../task-reference.ts';
import { TaskError, type Worker } from '../worker.ts';

export const copyTasks = taskModule<typeof import('../../bench/tasks/copies.ts')>('copies');

/** A sweep has many devices and directions, so each size gets less time to settle than a collective's does. */
const BUDGET_MS = 250;
const MIN_SAMPLES_FOR_P99 = 100;

export interface CopyRoute extends CopyPath {
  node: number;
}

export interface SweepOptions extends CopyVariant {
  /** Ascending. */
  sizes: readonly number[];
  plan?: SamplingPlan;
  /** Told of each size's rows as they are measured, so that a later failure does not lose them. */
  onRows?(rows: CopyRow[]): void;
}

/** A route's worker, and the name under which it keeps the route's buffers. */
interface Runner {
  node: number;
  worker: Worker;
  name: string;
  setup: CopySetup;
  l2Bytes: number | null;
}

let runnersMade = 0;

function oppositeOf(path: CopyPath): CopyPath {
  if (path.peer !== null) return { ...path, device: path.peer, peer: path.device };
  return { ...path, direction: path.direction === 'h2d' ? 'd2h' : 'h2d' };
}

function runnerFor(session: Session, { node, ...path }: CopyRoute, options: SweepOptions): Runner {
  const { sizes, mode = 'queued', offsetBytes = 0, bidirectional } = options;
  const paths = bidirectional ? [path, oppositeOf(path)] : [path];
  const setup = { paths, mode, offsetBytes, maxBytes: itemAt(sizes, sizes.length - 1) };
  const worker = session.worker({ node, device: path.device });
  return { node, worker, name: `copy ${runnersMade++}`, setup, l2Bytes: null };
}

/** Waits for every worker even when one fails, so that none is left in the middle of a task. */
async function onAll<Value>(runners: Runner[], work: (runner: Runner) => Promise<Value>): Promise<Value[]> {
  const settled = await Promise.allSettled(runners.map(work));
  const errors = settled.flatMap((outcome) => (outcome.status === 'rejected' ? [outcome.reason] : []));
  if (errors.length === 0) return settled.flatMap((outcome) => ('value' in outcome ? [outcome.value] : []));
  if (!errors.every((error) => error instanceof TaskError)) throw errors.find((error) => !(error instanceof TaskError));
  const findings = mergeFindings(errors.flatMap((error) => error.findings));
  throw new TaskError(
    findings,
    errors.flatMap((error) => error.failures),
  );
}

/** One sampler for each path of each runner. All make the same rounds, which go on until the last is content. */
async function sample(runners: Runner[], samplers: Sampler[]): Promise<StopReason> {
  const run = async (batches: number[]): Promise<number[][]> =>
    (await onAll(runners, ({ worker, name }) => worker.run(copyTasks.time, { name, batches }))).flat();
  const leader = itemAt(samplers, 0);
  for (let batches = leader.nextWarmup(); batches.length > 0; batches = leader.nextWarmup()) await run(batches);
  const startedMs = performance.now();
  for (;;) {
    const wishes = samplers.map((sampler) => sampler.nextRound(performance.now() - startedMs));
    const batches = wishes.find((wish) => Array.isArray(wish));
    if (!batches) return wishes.includes('budget') ? 'budget' : (wishes[0] as StopReason);
    const timesUs = await run(batches);
    for (const [index, sampler] of samplers.entries()) sampler.add(batches, itemAt(timesUs, index));
  }
}

interface Outcome {
  bytes: number;
  timing: CopyTiming;
  sampler: Sampler;
  stoppedBy: StopReason;
  check: CopyCheck;
}

function rowOf({ node, l2Bytes }: Runner, path: CopyPath, options: SweepOptions, outcome: Outcome): CopyRow {
  const { bytes, timing, sampler, stoppedBy, check } = outcome;
  const { mode = 'queued', bidirectional = false, concurrent = false } = options;
  const offsetBytes = involvesHost(path.direction) ? (options.offsetBytes ?? 0) : 0;
  const parameters = { ...path, node, mode, bidirectional, concurrent, offsetBytes, bytes };
  const timeUs = summarize(sampler.samplesUs);
  const hasTail = mode === 'latency' && timeUs.samples >= MIN_SAMPLES_FOR_P99;
  const touchedBytes = path.direction === 'd2d' || bidirectional ? 2 * bytes : bytes;
  return {
    kind: 'copy',
    key: copyKey(parameters),
    ...parameters,
    clock: timing.clock,
    method: timing.method,
    timeUs,
    p99Us: hasTail ? quantile(Float64Array.from(sampler.samplesUs).sort(), 0.99) : undefined,
    bandwidthGBps: bandwidthGBps(bytes, timeUs.median),
    wrongElements: check.wrongBytes,
    damage: check.damage,
    fitsInL2: l2Bytes === null ? null : touchedBytes <= l2Bytes,
    callsPerSample: sampler.batchCalls,
    stoppedBy,
  };
}

async function measureSize(runners: Runner[], bytes: number, options: SweepOptions): Promise<CopyRow[]> {
  const legs = runners.flatMap((runner, index) => runner.setup.paths.map((path) => ({ runner, index, path })));
  // A sampler batches small copies. Told that they are endless, it times each singly.
  const batchedAsBytes = options.mode === 'latency' ? Number.POSITIVE_INFINITY : bytes;
  const samplers = legs.map(() => new Sampler(batchedAsBytes, { budgetMs: BUDGET_MS, ...options.plan }));
  const timings = await onAll(runners, ({ worker, name }) => worker.run(copyTasks.begin, { name, bytes }));
  const stoppedBy = await sample(runners, samplers);
  const checks = (await onAll(runners, ({ worker, name }) => worker.run(copyTasks.check, { name }))).flat();
  return legs.map(({ runner, index, path }, leg) => {
    const [timing, sampler, check] = [itemAt(timings, index), itemAt(samplers, leg), itemAt(checks, leg)];
    return rowOf(runner, path, options, { bytes, timing, sampler, stoppedBy, check });
  });
}

/** Times and checks each size on routes that copy at the same time, each through the worker of its `device`. */
export async function sweepCopies(
  session: Session,
  routes: readonly CopyRoute[],
  options: SweepOptions,
): Promise<CopyRow[]> {
  const runners = routes.map((route) => runnerFor(session, route, options));
  const rows: CopyRow[] = [];
  try {
    await onAll(runners, async (runner) => {
      runner.l2Bytes = await runner.worker.run(copyTasks.setUp, { name: runner.name, setup: runner.setup });
    });
    for (const bytes of options.sizes) {
      const measured = await measureSize(runners, bytes, options);
      options.onRows?.(measured);
      rows.push(...measured);
    }
  } catch (error) {
    // The first failure is the one to report, so tidying up may fail quietly.
    const usable = runners.filter(({ worker }) => worker.usable);
    await Promise.all(usable.map(({ worker, name }) => worker.attempt(copyTasks.tearDown, { name })));
    throw error;
  }
  await onAll(runners, ({ worker, name }) => worker.run(copyTasks.tearDown, { name }));
  return rows;
}
