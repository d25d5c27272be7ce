import type { SamplingPlan } from '../../bench/sampling.ts';
import { COLLECTIVE_NAMES, COLLECTIVES, type CollectiveName } from '../../catalog/collectives.ts';
import type { Wishes } from '../../jobs/collectives/plan.ts';
import { usageError } from '../../report/errors.ts';
import type { CollectiveFlags } from '../shared/collective-flags.ts';
import { alignedToRanks, collectiveSweep } from '../shared/collective-sizes.ts';
import { type Sweep, samplingPlan, sweepSizes } from '../shared/sweep.ts';

const HCCL_TEST_PLAN = { calls: 20, warmupCalls: 10 };

/** What a collective's command line asks for, with the defaults filled in. */
export interface CollectiveRequest {
  sweep: Sweep;
  wishes: Wishes;
  sampling: SamplingPlan;
  checked: boolean;
  held: boolean;
}

function refuseContradictions(collective: CollectiveName | undefined, flags: CollectiveFlags): void {
  if (flags.duration !== undefined && flags.iters !== undefined) {
    throw usageError('-n and --duration each say when to stop', 'Keep one of them.');
  }
  if (flags.blocking && flags.onlydevicetime) {
    throw usageError('-t holds the stream, so --blocking would wait for ever', 'Keep one of them.');
  }
  if (collective === undefined) return;
  const { inPlace, uneven } = COLLECTIVES[collective];
  if (flags.inPlace && !inPlace)
    throw usageError(`HCCL does not allow ${collective} in place`, 'Leave out --in-place.');
  if (flags.uneven && !uneven) throw usageError(`${collective} has equal shares only`, '--uneven is for the v forms.');
  if (flags.minBusbw && collective === 'barrier')
    throw usageError('a barrier has no bandwidth', 'Leave out --min-busbw.');
}

function samplingOf(flags: CollectiveFlags): SamplingPlan {
  const plan = samplingPlan(flags);
  if (!flags.hcclTest || flags.duration !== undefined) return plan;
  return { calls: plan.calls ?? HCCL_TEST_PLAN.calls, warmupCalls: plan.warmupCalls ?? HCCL_TEST_PLAN.warmupCalls };
}

/** `collective` is `undefined` for `bench all`. */
export function readRequest(collective: CollectiveName | undefined, flags: CollectiveFlags): CollectiveRequest {
  refuseContradictions(collective, flags);
  const sweep = collectiveSweep(flags);
  const wishes: Wishes = {
    collectives: collective ? [collective] : COLLECTIVE_NAMES,
    dataTypes: flags.datatype ?? ['fp32'],
    ops: flags.op ?? ['sum'],
    root: flags.root ?? 0,
    inPlace: flags.inPlace ?? false,
    uneven: flags.uneven ?? false,
    allPairs: flags.pattern === 'all-pairs',
    sizesOf: (name, ranks) => sweepSizes(alignedToRanks(sweep, name, ranks)),
    keepRepeats: flags.hcclTest,
  };
  return { sweep, wishes, sampling: samplingOf(flags), checked: flags.check !== 0, held: flags.onlydevicetime === 1 };
}

/** For the report, under the names of the flags. */
export function resolvedOptions({ sweep, wishes, sampling, checked }: CollectiveRequest): Record<string, unknown> {
  return {
    datatype: wishes.dataTypes,
    op: wishes.ops,
    check: Number(checked),
    minbytes: sweep.minBytes,
    maxbytes: sweep.maxBytes,
    stepfactor: sweep.stepFactor,
    stepbytes: sweep.stepBytes,
    iters: sampling.calls,
    warmup_iters: sampling.warmupCalls,
  };
}
