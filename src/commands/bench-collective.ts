import type { SamplingPlan } from '../bench/sampling.ts';
import { COLLECTIVE_NAMES, COLLECTIVES, type CollectiveName, findCollective } from '../catalog/collectives.ts';
import { busFloorFindings } from '../diagnose/bus-floor.ts';
import { fitSweep } from '../diagnose/sweep-fit.ts';
import { Group } from '../jobs/collectives/group.ts';
import type { MeasureOptions } from '../jobs/collectives/measure.ts';
import { type Plan, planSweeps, type Wishes } from '../jobs/collectives/plan.ts';
import { requireRoom, whyNoGroup } from '../jobs/collectives/preflight.ts';
import { allocateFor, SweepRun } from '../jobs/collectives/sweep.ts';
import type { Place } from '../jobs/protocol.ts';
import type { Session } from '../jobs/session.ts';
import { coreTasks } from '../jobs/task-reference.ts';
import { hcclTestTable } from '../render/hccl-test-table.ts';
import { itemAt, sum } from '../report/collections.ts';
import { usageError } from '../report/errors.ts';
import { plural } from '../report/units.ts';
import { applyBlocking } from './shared/blocking.ts';
import { addCollectiveFlags, type CollectiveFlags } from './shared/collective-flags.ts';
import { alignedToRanks, collectiveSweep } from './shared/collective-sizes.ts';
import type { CommandDefinition, Context } from './shared/command.ts';
import { openJob } from './shared/job.ts';
import { openWorkingDevices } from './shared/open-devices.ts';
import { type Sweep, samplingPlan, sweepSizes } from './shared/sweep.ts';

const HCCL_TEST_PLAN = { calls: 20, warmupCalls: 10 };

/** `undefined` for `bench all`. */
function collectiveOf(command: string): CollectiveName | undefined {
  return findCollective(command.replace('bench ', ''));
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

function wishesOf(collective: CollectiveName | undefined, flags: CollectiveFlags, sweep: Sweep): Wishes {
  return {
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
}

function samplingOf(flags: CollectiveFlags): SamplingPlan {
  const plan = samplingPlan(flags);
  if (!flags.hcclTest || flags.duration !== undefined) return plan;
  return { calls: plan.calls ?? HCCL_TEST_PLAN.calls, warmupCalls: plan.warmupCalls ?? HCCL_TEST_PLAN.warmupCalls };
}

/** Everything that can be refused without a device is, since opening one takes seconds. */
async function planFor(session: Session, members: Place[], wishes: Wishes, held: boolean): Promise<Plan> {
  const first = itemAt(members, 0);
  const { capabilities, backend } = await session.runtime(first.node);
  const workers = members.map((place) => session.worker(place));
  const support = await itemAt(workers, 0).run(coreTasks.collectiveSupport, undefined);
  const noGroup = whyNoGroup(support, members);
  if (noGroup) throw usageError(noGroup, 'Change --ranks, -p or --devices.');
  const ranks = members.length;
  if (wishes.root >= ranks)
    throw usageError(`-r ${wishes.root} is not among ${plural(ranks, 'rank')}, which count from 0`);
  if (held && !capabilities.hold) throw usageError(`${backend} cannot hold a stream, which -t needs`, 'Leave out -t.');
  return planSweeps(wishes, { ranks, nodes: new Set(members.map(({ node }) => node)).size }, support);
}

async function runSweeps(context: Context, group: Group, plan: Plan, flags: CollectiveFlags): Promise<void> {
  const { report } = context;
  const sizeCount = sum(plan.sweeps.map(({ sizes }) => sizes.length));
  const durationMs = flags.duration === undefined ? undefined : flags.duration / sizeCount;
  const options: MeasureOptions = {
    plan: { ...samplingOf(flags), durationMs },
    checked: flags.check !== 0,
    held: flags.onlydevicetime === 1,
  };
  const runs: SweepRun[] = [];
  // Deferred, so that what was measured before a failure or a signal is reported as well.
  context.defer(() => {
    report.results = report.results.concat(
      runs.flatMap(({ rows }) => [...rows, ...[fitSweep(rows) ?? []].flat()]),
      plan.skipped,
    );
    report.findings.unshift(...runs.flatMap((run) => run.findings));
  });
  await allocateFor(group, plan.sweeps);
  for (const sweep of plan.sweeps) {
    const run = new SweepRun(group, sweep);
    runs.push(run);
    await run.measure(options, context.progress);
    report.findings.push(...busFloorFindings(run.rows, flags.minBusbw));
  }
}

export const command: CommandDefinition<CollectiveFlags> = {
  uses: 'devices',
  configure: (declared, name) => addCollectiveFlags(declared, collectiveOf(name)),
  examples: (name) => [
    `${name} --ranks 8`,
    ...(name === 'bench barrier' ? [] : [`${name} -b 1M -e 1G -f 4 -d fp16,bf16 --output sweep.json`]),
    `${name} --ranks 4 --sim --fault stall:device=2 --timeout 5s`,
  ],
  async run(context, flags) {
    const collective = collectiveOf(context.command);
    refuseContradictions(collective, flags);
    const sweep = collectiveSweep(flags);
    const wishes = wishesOf(collective, flags, sweep);
    if (flags.hcclTest)
      context.replaceTable(hcclTestTable(samplingOf(flags), (name, ranks) => alignedToRanks(sweep, name, ranks)));
    applyBlocking(context, flags);
    const { session, members: findMembers, rankTablePaths } = await openJob(context, flags);
    const members = await findMembers();
    const { calls: iters, warmupCalls: warmup_iters } = samplingOf(flags);
    Object.assign(context.report.options, {
      ...{
        ranks: members.length,
        datatype: wishes.dataTypes,
        op: wishes.ops,
        check: flags.check ?? 1,
        iters,
        warmup_iters,
      },
      ...{
        minbytes: sweep.minBytes,
        maxbytes: sweep.maxBytes,
        stepfactor: sweep.stepFactor,
        stepbytes: sweep.stepBytes,
      },
    });
    const plan = await planFor(session, members, wishes, flags.onlydevicetime === 1);
    const opened = await openWorkingDevices(context, session, members, []);
    if (opened.length < members.length) return;
    requireRoom(
      plan.sweeps,
      members,
      opened.map(({ facts }) => facts),
    );
    context.progress('making the communicator');
    const group = await Group.form(session, members, rankTablePaths);
    context.report.results.push(group.row);
    await runSweeps(context, group, plan, flags);
    await group.leave();
  },
};
