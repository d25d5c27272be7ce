import { socFamily } from '../../catalog/socs.ts';
import { nodeDifference } from '../../jobs/cluster/agreement.ts';
import type { GatheredNode } from '../../jobs/cluster/leader.ts';
import { placeRanks } from '../../jobs/cluster/placement.ts';
import type { Counts } from '../../jobs/cluster/roster.ts';
import { chooseDevices, forAll, requireDevices } from '../../jobs/devices.ts';
import type { Place } from '../../jobs/protocol.ts';
import type { Session } from '../../jobs/session.ts';
import { groupBy } from '../../report/collections.ts';
import { ToolError, usageError } from '../../report/errors.ts';
import { errorFinding, type Finding, warningFinding } from '../../report/findings.ts';
import type { RuntimeInfo } from '../../runtime/backend.ts';
import type { JobTable } from './job-table.ts';

export const UNEVEN_NODES = 'uneven-nodes';

/** Among many nodes, a failure that names no device must at least name its node. */
async function startRuntime(session: Session, node: number): Promise<RuntimeInfo & { node: number }> {
  try {
    const runtime = await session.runtime(node);
    requireDevices(runtime.deviceCount);
    return { ...runtime, node };
  } catch (error) {
    if (session.nodes.length === 1) throw error;
    for (const { suspects } of error instanceof ToolError ? error.findings : []) {
      if (suspects.length === 0) suspects.push({ node });
    }
    throw error;
  }
}

async function startRuntimes(session: Session, nodes: readonly GatheredNode[]): Promise<void> {
  const runtimes = await forAll(nodes, ({ link }) => startRuntime(session, link.index));
  const chips = nodeDifference(runtimes, ({ soc }) => socFamily(soc) ?? soc);
  if (chips) {
    const message = `the nodes have different kinds of chip: ${chips.text}`;
    throw new ToolError(
      errorFinding('environment', 'socs-differ', message, 'Run on nodes of one kind.', chips.suspects),
    );
  }
  if (nodes.some(({ sharesHost }) => sharesHost) && !runtimes.every(({ simulated }) => simulated)) {
    const message = "the launcher put more than one node's processes on a host, where they would share its devices";
    throw usageError(message, 'Start as many on each host as -p says: see -ppn in MPICH, or -N in Open MPI.');
  }
}

/** The device of each rank. */
export async function findMembers(
  session: Session,
  nodes: readonly GatheredNode[],
  counts: Counts,
  table: JobTable | undefined,
): Promise<Place[]> {
  await startRuntimes(session, nodes);
  if (table) return table.place(session, nodes, counts);
  const offers = await forAll(nodes, async ({ link, choices: { devices }, ranks }) => {
    return { places: await chooseDevices(session, link.index, devices), chosen: devices !== undefined, ranks };
  });
  return placeRanks(offers, counts);
}

/** A node that has lost a device would otherwise just make the job one rank smaller. */
export function unevenFindings(members: readonly Place[]): Finding[] {
  const nodes = [...groupBy(members, ({ node }) => node)].map(([node, { length }]) => ({ node, ranks: length }));
  const difference = nodeDifference(nodes, ({ ranks }) => String(ranks));
  if (!difference) return [];
  const message = `the nodes have different numbers of ranks: ${difference.text}`;
  return [warningFinding(UNEVEN_NODES, message, 'If they should not, give -p, which refuses a node with fewer.')];
}
