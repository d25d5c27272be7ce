import { type CallSpec, countForSize, payloadBytes } from '../../bench/collectives/shapes.ts';
import { Sampler, type SamplingPlan } from '../../bench/sampling.ts';
import { COLLECTIVES, type CollectiveName } from '../../catalog/collectives.ts';
import { itemAt, sum } from '../../report/collections.ts';
import { type CollectiveRow, type SweepParameters, sweepKey } from '../../report/rows/collective.ts';
import type { StopReason } from '../../report/rows/common.ts';
import { median, summarize } from '../../report/statistics.ts';
import { bandwidthGBps } from '../../report/units.ts';
import { collectiveTasks, type Group } from './group.ts';
import { type Verdict, verifyCollective } from './verify.ts';

/** The vendor allows this many calls behind a hold, as a full queue would block the host that must release it. */
const MAX_HELD_CALLS = 100;
/** Each rank's own median comes from at most this many samples, so that a soak's memory does not grow by rank. */
const MAX_SAMPLES_PER_RANK = 256;

export interface MeasureOptions {
  plan: SamplingPlan;
  checked: boolean;
  /** Whether to queue each round of this size behind a hold, so that only device time counts. */
  holds?(collective: CollectiveName, bytes: number): boolean;
}

export interface Measurement {
  row: CollectiveRow;
  samplesUs: number[];
  /** Absent when unchecked. */
  verdict?: Verdict;
}

export function specForSize(sweep: SweepParameters, sizeBytes: number): CallSpec {
  return { ...sweep, count: countForSize(sweep, sizeBytes) };
}

function isHeld(spec: CallSpec, { holds }: MeasureOptions): boolean {
  return holds?.(spec.collective, payloadBytes(spec)) ?? false;
}

function withinHoldLimit(batches: number[]): number[] {
  return batches.filter((_, index) => sum(batches.slice(0, index + 1)) <= MAX_HELD_CALLS);
}

interface Timing {
  stoppedBy: StopReason;
  rankTimesUs: number[];
  /** A soak's first wrong check. */
  verdict?: Verdict;
}

async function sample(group: Group, spec: CallSpec, sampler: Sampler, options: MeasureOptions): Promise<Timing> {
  const { plan, checked } = options;
  const held = isHeld(spec, options);
  const samplesByRank = group.members.map((): number[] => []);
  const startedMs = performance.now();
  let verdict: Verdict | undefined;
  for (;;) {
    const round = sampler.nextRound(performance.now() - startedMs);
    if (!Array.isArray(round)) return { stoppedBy: round, rankTimesUs: samplesByRank.map(median), verdict };
    const batches = held ? withinHoldLimit(round) : round;
    const timesByRank = await group.run(collectiveTasks.time, { spec, batches, held });
    const slowestUs = batches.map((_, index) =>
      timesByRank.reduce((most, times) => Math.max(most, itemAt(times, index)), 0),
    );
    sampler.add(batches, slowestUs);
    for (const [rank, samples] of samplesByRank.entries()) {
      if (samples.length >= MAX_SAMPLES_PER_RANK) break;
      samples.push(...itemAt(timesByRank, rank).map((timeUs, index) => timeUs / itemAt(batches, index)));
    }
    // A soak is after rare faults, so it checks every round and not just the end.
    if (checked && plan.durationMs !== undefined && !verdict?.wrongElements)
      verdict = await verifyCollective(group, spec);
  }
}

function methodOf(group: Group, held: boolean): string {
  if (group.clock === 'host') return 'host-batch';
  return held ? 'events-held' : 'events';
}

/** Warms up, times and checks one size. The group's buffers must be large enough. */
export async function measureCollective(
  group: Group,
  sweep: SweepParameters,
  sizeBytes: number,
  options: MeasureOptions,
): Promise<Measurement> {
  const spec = specForSize(sweep, sizeBytes);
  const bytes = payloadBytes(spec);
  const sampler = new Sampler(bytes, options.plan);
  await group.run(collectiveTasks.load, { spec, shift: 0 });
  // Every size warms up, since HCCL builds links at the first call of each algorithm, and size picks the algorithm.
  for (let batches = sampler.nextWarmup(); batches.length > 0; batches = sampler.nextWarmup()) {
    await group.run(collectiveTasks.time, { spec, batches, held: false });
  }
  const { stoppedBy, rankTimesUs, verdict: soaked } = await sample(group, spec, sampler, options);
  const verdict = options.checked ? (soaked ?? (await verifyCollective(group, spec))) : undefined;
  const timeUs = summarize(sampler.samplesUs);
  const algBwGBps = bytes === 0 ? null : bandwidthGBps(bytes, timeUs.median);
  const row: CollectiveRow = {
    kind: 'collective',
    key: sweepKey('collective', sweep, bytes),
    ...sweep,
    bytes,
    requestedBytes: sizeBytes,
    clock: group.clock,
    method: methodOf(group, isHeld(spec, options)),
    timeUs,
    algBwGBps,
    busBwGBps: algBwGBps === null ? null : algBwGBps * COLLECTIVES[sweep.collective].busFactor(sweep.ranks),
    wrongElements: verdict?.wrongElements ?? null,
    rankTimesUs,
    callsPerSample: sampler.batchCalls,
    stoppedBy,
  };
  return { row, samplesUs: sampler.samplesUs, verdict };
}
