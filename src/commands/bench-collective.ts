import { type CollectiveSupport, whyNotHeld } from '../catalog/collective-support.ts';
import { type CollectiveName, findCollective } from '../catalog/collectives.ts';
import { busFloorFindings } from '../diagnose/bus-floor.ts';
import { fitSweep } from '../diagnose/sweep-fit.ts';
import { Group } from '../jobs/collectives/group.ts';
import type { MeasureOptions } from '../jobs/collectives/measure.ts';
import { type Plan, planSweeps } from '../jobs/collectives/plan.ts';
import { requireLinks, requireRoom, unheldWarnings, whyNoGroup } from '../jobs/collectives/preflight.ts';
import { allocateFor, SweepRun } from '../jobs/collectives/sweep.ts';
import type { Place } from '../jobs/protocol.ts';
import type { Session } from '../jobs/session.ts';
import { coreTasks } from '../jobs/task-reference.ts';
import { hcclTestTable } from '../render/hccl-test-table.ts';
import { itemAt, sum } from '../report/collections.ts';
import { usageError } from '../report/errors.ts';
import { type Finding, warningFinding } from '../report/findings.ts';
import type { Row } from '../report/report.ts';
import { describeSweep } from '../report/rows/collective.ts';
import { plural } from '../report/units.ts';
import { type CollectiveRequest, readRequest, resolvedOptions } from './collective/request.ts';
import { applyBlocking } from './shared/blocking.ts';
import { addCollectiveFlags, type CollectiveFlags } from './shared/collective-flags.ts';
import { alignedToRanks } from './shared/collective-sizes.ts';
import type { CommandDefinition, Context } from './shared/command.ts';
import { prepareJudge } from './shared/expectations.ts';
import { openJob } from './shared/job.ts';
import { openWorkingDevices } from './shared/open-devices.ts';

/** `undefined` for `bench all`. */
function collectiveOf(command: string): CollectiveName | undefined {
  return findCollective(command.replace('bench ', ''));
}

type SupportedPlan = Plan & { support: CollectiveSupport };

/** Everything that can be refused without a device is, since opening one takes seconds. */
async function planFor(
  session: Session,
  members: Place[],
  { wishes, held }: CollectiveRequest,
): Promise<SupportedPlan> {
  const { capabilities, backend } = await session.runtime(itemAt(members, 0).node);
  // All are started now, so that they are ready by the time that the first has answered.
  const workers = members.map((place) => session.worker(place));
  const support = await itemAt(workers, 0).run(coreTasks.collectiveSupport, undefined);
  const noGroup = whyNoGroup(support, members);
  if (noGroup) throw usageError(noGroup, 'Change --ranks, -p or --devices.');
  const ranks = members.length;
  if (wishes.root >= ranks) {
    throw usageError(`-r ${wishes.root} is not among ${plural(ranks, 'rank')}`, 'Ranks count from 0.');
  }
  if (held && !capabilities.hold) throw usageError(`${backend} cannot hold a stream, which -t needs`, 'Leave out -t.');
  const nodes = new Set(members.map(({ node }) => node)).size;
  return { ...planSweeps(wishes, { ranks, nodes }, support), support };
}

/** A soak's time is shared equally among all the sizes. */
function measureOptions(
  { sampling, checked, held }: CollectiveRequest,
  plan: SupportedPlan,
  soakMs?: number,
): MeasureOptions {
  const sizeCount = sum(plan.sweeps.map(({ sizes }) => sizes.length));
  return {
    plan: { ...sampling, durationMs: soakMs === undefined ? undefined : soakMs / sizeCount },
    checked,
    holds: (collective, bytes) => held && whyNotHeld(plan.support, collective, bytes) === undefined,
  };
}

/** Reports the runs when the command ends, so that what was measured before a failure or a signal is kept. */
function reportAtEnd({ report, defer }: Context, runs: readonly SweepRun[], plan: Plan): void {
  const rowsOf = ({ rows }: SweepRun): Row[] => {
    const fit = fitSweep(rows);
    return fit ? [...rows, fit] : rows;
  };
  defer(() => {
    report.results = report.results.concat(runs.flatMap(rowsOf), plan.skipped);
    report.findings.unshift(...runs.flatMap((run) => run.findings));
  });
}

/** `hccl_test`'s table has no title, and no row for what was skipped. */
function untabledWarnings({ sweeps, skipped }: Plan): Finding[] {
  const order = `the tables are, in order: ${sweeps.map(({ parameters }) => describeSweep(parameters)).join('; ')}`;
  return [
    ...(sweeps.length > 1 ? [warningFinding('several-tables', order)] : []),
    ...skipped.map(({ name, reason }) => warningFinding('skipped', `skipped ${name}: ${reason}`)),
  ];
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
    const { report, progress } = context;
    const request = readRequest(collectiveOf(context.command), flags);
    const judge = prepareJudge(context, flags);
    if (flags.hcclTest) {
      const { sampling, sweep } = request;
      context.replaceTable(hcclTestTable(sampling, (collective, ranks) => alignedToRanks(sweep, collective, ranks)));
    }
    applyBlocking(context, flags);
    const job = await openJob(context, flags);
    const members = await job.members();
    if (flags.minBusbw && members.length === 1) {
      throw usageError('one rank has no bus bandwidth to hold to --min-busbw', 'Use two or more.');
    }
    Object.assign(report.options, { ranks: members.length }, resolvedOptions(request));

    const plan = await planFor(job.session, members, request);
    const opened = await openWorkingDevices(context, job.session, members, []);
    if (opened.length < members.length) return;
    const devices = opened.map(({ place, facts }) => ({ ...place, ...facts }));
    requireLinks(plan.support, devices);
    requireRoom(plan.sweeps, members, devices);
    if (flags.hcclTest) report.findings.push(...untabledWarnings(plan));
    if (request.held) report.findings.push(...unheldWarnings(plan.support, plan.sweeps));

    progress('making the communicator');
    const group = await Group.form(job.session, members, job.rankTablePaths);
    report.results.push(group.row);
    await allocateFor(group, plan.sweeps);
    const runs = plan.sweeps.map((sweep) => new SweepRun(group, sweep));
    reportAtEnd(context, runs, plan);
    const options = measureOptions(request, plan, flags.duration);
    for (const run of runs) {
      const { rows } = await run.measure(options, progress);
      report.findings.push(...busFloorFindings(rows, flags.minBusbw), ...judge(rows, devices));
    }
    await group.leave();
  },
};
