import { hostname } from 'node:os';
import { resolveLaunch } from '../../jobs/cluster/launch.ts';
import type { Launch } from '../../jobs/cluster/launchers.ts';
import type { GatheredNode } from '../../jobs/cluster/leader.ts';
import type { NodeSetUp } from '../../jobs/cluster/node-server.ts';
import { chosenDevices } from '../../jobs/cluster/placement.ts';
import type { Place } from '../../jobs/protocol.ts';
import type { Session } from '../../jobs/session.ts';
import { itemAt } from '../../report/collections.ts';
import { usageError } from '../../report/errors.ts';
import type { Context } from './command.ts';
import { type JobFlags, TOKEN_VARIABLE } from './job-flags.ts';
import { findMembers, UNEVEN_NODES, unevenFindings } from './job-members.ts';
import type { JobTable } from './job-table.ts';
import { openSession } from './session.ts';

export { addJobFlags, type JobFlags } from './job-flags.ts';

/** The devices that a run's ranks are on, over one node or many. */
export interface Job {
  session: Session;
  /** In rank order. Starts each node's runtime, and refuses counts that the devices cannot meet. */
  members(): Promise<Place[]>;
  /** With `--rank-table`: each node's path to it, from which the whole job's communicator is made. */
  rankTablePaths?: string[];
}

interface Start {
  launch: Launch | undefined;
  table?: JobTable;
  /** Why the rank table could not be read. It is held back until the other nodes can be told. */
  tableError?: unknown;
}

async function readStart(flags: JobFlags): Promise<Start> {
  const launchWith = (table?: JobTable): Launch | undefined =>
    resolveLaunch(flags, table?.flags, process.env, hostname());
  if (flags.rankTable === undefined) return { launch: launchWith() };
  const { readJobTable } = await import('./job-table.ts');
  let table: JobTable;
  try {
    table = readJobTable(flags.rankTable);
  } catch (tableError) {
    const needsTableToMeet = flags.nodes === undefined && (flags.nodeRank ?? flags.master) !== undefined;
    if (needsTableToMeet) throw tableError;
    return { launch: launchWith(), tableError };
  }
  return { launch: launchWith(table), table };
}

async function gatherNodes(context: Context, flags: JobFlags, start: Start, setUp: NodeSetUp): Promise<GatheredNode[]> {
  const { launch, table } = start;
  if (launch && ['mpich', 'openmpi', 'slurm'].includes(launch.launcher)) {
    (await import('../../runtime/cpu-binding.ts')).releaseCpuBinding();
  }
  if (!launch || launch.seat.processes === 1) return [{ ...(await setUp(0)), sharesHost: false }];
  const token = flags.token?.reveal() ?? (process.env[TOKEN_VARIABLE] || launch.token);
  const counts = { ranks: flags.ranks, ranksPerNode: flags.npus, nodes: flags.nodes ?? table?.flags.nodes };
  const { joinCluster } = await import('./cluster.ts');
  return joinCluster(context, { ...launch, token, counts, waitMs: flags.wait ?? 0 }, setUp);
}

/** On any node but the first, this serves node 0 until the job is over, and then ends the command. */
export async function openJob(context: Context, flags: JobFlags): Promise<Job> {
  if (flags.rankTable !== undefined && context.global.devices) {
    throw usageError('--rank-table and --devices each choose the devices', 'Keep one of them.');
  }
  const start = await readStart(flags);
  const { table, tableError } = start;
  let nodes: GatheredNode[] = [];
  const session = await openSession(context, async (setUpLocalNode) => {
    nodes = await gatherNodes(context, flags, start, async (index) => {
      if (tableError) throw tableError;
      // Only node 0 writes the report, so only there must its files be writable.
      if (index === 0 && context.outputError) throw context.outputError;
      const choices = table
        ? { rankTable: table.choice }
        : { devices: chosenDevices(context.global.devices, process.env) };
      return { link: await setUpLocalNode(index), choices };
    });
    return nodes.map(({ link }) => link);
  });
  const { devices } = itemAt(nodes, 0).choices;
  if (devices) context.report.options.devices = devices;
  const counts = { ranks: flags.ranks, ranksPerNode: flags.npus };
  return {
    session,
    async members() {
      const members = await findMembers(session, nodes, counts, table);
      const unsaid = !context.report.findings.some(({ id }) => id === UNEVEN_NODES);
      if (unsaid && !table) context.report.findings.push(...unevenFindings(members));
      return members;
    },
    rankTablePaths: table && nodes.flatMap(({ choices }) => choices.rankTable?.path ?? []),
  };
}
