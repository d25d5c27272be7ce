import { h2dFloorFindings, unsteadyCopyFindings } from '../diagnose/copies.ts';
import type { Pair } from '../jobs/copies/pair-rounds.ts';
import { type CopyRoute, sweepCopies } from '../jobs/copies/sweep.ts';
import { wrongCopyFindings } from '../jobs/copies/wrong-copies.ts';
import { skippedPair, whyNoPeerCopy } from '../jobs/copies.ts';
import { bindWorkers } from '../jobs/cpu-binding.ts';
import { chooseDevices } from '../jobs/devices.ts';
import { mergeFindings } from '../jobs/failure-findings.ts';
import type { Session } from '../jobs/session.ts';
import { coreTasks } from '../jobs/task-reference.ts';
import { itemAt } from '../report/collections.ts';
import { environmentError, findingsOf } from '../report/errors.ts';
import { warningFinding } from '../report/findings.ts';
import { type Report, rowsOf } from '../report/report.ts';
import { involvesHost } from '../report/rows/copy.ts';
import type { DeviceRow } from '../report/rows/device.ts';
import { testRow } from '../report/rows/test.ts';
import { addCopyFlags, type CopyFlags, type CopyWishes, wishesOf } from './copy/flags.ts';
import { pairsToCopy, requireRoom, routeGroups } from './copy/plan.ts';
import { applyBlocking } from './shared/blocking.ts';
import type { CommandDefinition, Context } from './shared/command.ts';
import { addFindings, onEach } from './shared/each-device.ts';
import { prepareJudge } from './shared/expectations.ts';
import { askDriver, identitiesOf, openWorkingDevices } from './shared/open-devices.ts';
import { openSession } from './shared/session.ts';
import { sweepSizes } from './shared/sweep.ts';

function recordOptions({ options }: Report, { directions, hostMemories, sweep, plan }: CopyWishes): void {
  Object.assign(options, {
    direction: directions,
    hostMemory: hostMemories,
    minbytes: sweep.minBytes,
    maxbytes: sweep.maxBytes,
    stepfactor: sweep.stepFactor,
    stepbytes: sweep.stepBytes,
    iters: plan.calls,
    warmup_iters: plan.warmupCalls,
  });
}

/** Where no memory can be pinned, pageable copies stand in, unless the copies were to overlap. */
async function possibleWishes(
  context: Context,
  session: Session,
  asked: CopyWishes,
  { minH2d }: CopyFlags,
): Promise<CopyWishes> {
  const { whyNoPinnedMemory: reason } = (await session.runtime(0)).capabilities;
  const pins = asked.directions.some(involvesHost) && asked.hostMemories.some((memory) => memory !== 'pageable');
  if (reason === undefined || !pins) return asked;
  if (minH2d !== undefined) {
    throw environmentError('no-pinned-memory', `--min-h2d cannot be judged: ${reason}`, 'Add --host-memory pageable.');
  }
  context.defer(() => void context.report.results.push(testRow('pinned copies', 'not-applicable', reason)));
  if (!asked.bidirectional) return { ...asked, hostMemories: ['pageable'] };
  return { ...asked, directions: asked.directions.filter((direction) => !involvesHost(direction)) };
}

async function bindToNearCpus(context: Context, session: Session, inventory: DeviceRow[]): Promise<void> {
  const { bindings, findings } = await bindWorkers(session, inventory);
  context.report.options.boundCpus = Object.fromEntries(bindings.map(({ device, cpus }) => [device, cpus]));
  addFindings(context, findings);
}

/** Leaves out the pairs that cannot copy. The others' senders open their peers now, all at once, as each takes seconds. */
async function usablePairs(context: Context, session: Session, rounds: Pair[][]): Promise<Pair[][]> {
  context.progress('opening peers');
  const succeeded = await onEach(context, rounds.flat(), async (pair) => {
    const worker = session.worker(pair);
    const reason = await whyNoPeerCopy(session, pair);
    if (reason === null) await worker.run(coreTasks.openDevice, pair.peer);
    return reason;
  });
  const usable = new Set(succeeded.filter(({ value }) => value === null).map(({ item }) => item));
  const skipped = succeeded.flatMap(({ item, value }) => (value ? [skippedPair(item, 'not-applicable', value)] : []));
  context.defer(() => void context.report.results.push(...skipped));
  return rounds.map((pairs) => pairs.filter((pair) => usable.has(pair)));
}

/** A device that fails is left out from then on, and the others go on. */
async function sweepAll(context: Context, session: Session, groups: CopyRoute[][], wishes: CopyWishes): Promise<void> {
  const { report, signal } = context;
  const sizes = sweepSizes(wishes.sweep);
  const failed = new Set<number | null | undefined>();
  for (const [index, group] of groups.entries()) {
    const routes = group.filter(({ device, peer }) => !failed.has(device) && !failed.has(peer ?? device));
    if (routes.length === 0) continue;
    context.progress(`copying ${itemAt(routes, 0).direction}, ${index + 1} of ${groups.length}`);
    try {
      await sweepCopies(session, routes, { ...wishes, sizes, onRows: (rows) => report.results.push(...rows) });
    } catch (error) {
      const findings = findingsOf(error);
      const suspects = findings.flatMap((finding) => finding.suspects);
      if (signal.aborted || suspects.length === 0) throw error;
      for (const { device } of suspects) failed.add(device);
      report.findings = mergeFindings([...report.findings, ...findings]);
    }
  }
}

function judgeSpeed(report: Report, flags: CopyFlags): void {
  const rows = rowsOf(report.results, 'copy');
  report.findings.push(...h2dFloorFindings(rows, flags.minH2d), ...unsteadyCopyFindings(rows));
  if (rows.length === 0) report.findings.push(warningFinding('nothing-measured', 'no copy was measured'));
}

export const command: CommandDefinition<CopyFlags> = {
  uses: 'devices',
  configure: addCopyFlags,
  examples: (name) => [
    name,
    `${name} --devices 0 --host-memory all -b 1M -e 1G`,
    `${name} --direction h2d --concurrent --min-h2d 20`,
    `${name} --all-pairs --sim --fault slow-link:device=2,peer=5,factor=4`,
  ],
  async run(context, flags) {
    const { report } = context;
    const asked = wishesOf(flags);
    const judgeAgainstModel = prepareJudge(context, flags);
    recordOptions(report, asked);
    applyBlocking(context, flags);
    const session = await openSession(context);
    const chosen = await chooseDevices(session, 0, context.global.devices);
    const wishes = await possibleWishes(context, session, asked, flags);
    const inventory = await askDriver(session, chosen);
    if (flags.bind) await bindToNearCpus(context, session, inventory);
    const opened = await openWorkingDevices(context, session, chosen, inventory);
    requireRoom(sweepSizes(wishes.sweep).at(-1) ?? 0, opened, wishes);
    const places = opened.map(({ place }) => place);
    if (wishes.directions.includes('p2p') && places.length === 1) {
      const outcome = chosen.length > 1 ? 'unavailable' : 'not-applicable';
      context.defer(() => void report.results.push(testRow('p2p', outcome, 'it takes two working devices')));
    }
    const rounds = await usablePairs(context, session, pairsToCopy(places, wishes));
    // Deferred, so that wrong data is reported also when the run is cut short.
    context.defer(() => void report.findings.unshift(...wrongCopyFindings(rowsOf(report.results, 'copy'))));
    await sweepAll(context, session, routeGroups(places, rounds, wishes), wishes);
    judgeSpeed(report, flags);
    report.findings.push(...judgeAgainstModel(report.results, identitiesOf(opened)));
  },
};
