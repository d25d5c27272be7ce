import type { CollectiveName } from '../catalog/collectives.ts';
import type { Machine } from './machine.ts';

/**
 * One algorithm's cost for one stage of a collective: within each node, or across nodes. For a stage of n bytes it is
 *
 *     latencyUs + n x linkPasses / (the slowest link's rate) + n x reducePasses / reduceGBps
 *
 * A collective takes its launch latency plus the cheapest algorithm of each stage. A stage's n is the collective's
 * whole vector times the other stage's `otherStageShare`. The formulas are those of HCCL's user guide.
 */
export interface StageCost {
  algorithm: string;
  latencyUs: number;
  linkPasses: number;
  reducePasses: number;
  otherStageShare: number;
}

type Pattern = 'allreduce' | 'gather' | 'reducescatter' | 'broadcast' | 'reduce' | 'alltoall' | 'message';

const PATTERNS: Record<CollectiveName, Pattern> = {
  allreduce: 'allreduce',
  allgather: 'gather',
  allgatherv: 'gather',
  reducescatter: 'reducescatter',
  reducescatterv: 'reducescatter',
  broadcast: 'broadcast',
  reduce: 'reduce',
  scatter: 'gather',
  alltoall: 'alltoall',
  alltoallv: 'alltoall',
  alltoallvc: 'alltoall',
  sendrecv: 'message',
  barrier: 'allreduce',
};

/** One sweep scatters or gathers the vector; the rooted and all-reduce patterns need one of each. */
interface Sweep {
  algorithm: string;
  steps: number;
  linkPasses: number;
}

const othersShare = (members: number): number => (members - 1) / members;
const mesh = (members: number): Sweep => ({ algorithm: 'mesh', steps: 1, linkPasses: 1 / members });
const ring = (members: number): Sweep => ({ algorithm: 'ring', steps: members - 1, linkPasses: othersShare(members) });

function halving(members: number): Sweep {
  const levels = Math.log2(members);
  const algorithm = Number.isInteger(levels) ? 'RHD' : 'NHR';
  return { algorithm, steps: Math.ceil(levels), linkPasses: othersShare(members) };
}

function costOf(pattern: Pattern, sweep: Sweep, members: number, stepUs: number, otherStageShare: number): StageCost {
  if (pattern === 'message') {
    return { algorithm: 'direct', latencyUs: stepUs, linkPasses: 1, reducePasses: 0, otherStageShare: 0 };
  }
  const sweeps = ['allreduce', 'broadcast', 'reduce'].includes(pattern) ? 2 : 1;
  const reduces = ['allreduce', 'reducescatter', 'reduce'].includes(pattern);
  return {
    algorithm: pattern === 'alltoall' && sweep.algorithm === 'ring' ? 'pairwise' : sweep.algorithm,
    latencyUs: sweeps * sweep.steps * stepUs,
    linkPasses: sweeps * sweep.linkPasses,
    reducePasses: reduces ? othersShare(members) : 0,
    otherStageShare,
  };
}

/** The stage among the `devices` of one node. Each device then carries only its share to the other nodes. */
export function costsWithinNode(machine: Machine, collective: CollectiveName, devices: number): StageCost[] {
  if (devices < 2) return [];
  const pattern = PATTERNS[collective];
  // 910A is a mesh within each of its groups.
  const isMesh = machine.nodeAlgorithm === 'mesh' || (machine.family === '910a' && devices <= machine.groupSize);
  const share = pattern === 'alltoall' ? 1 : 1 / devices;
  return [costOf(pattern, isMesh ? mesh(devices) : ring(devices), devices, machine.stepUs.value, share)];
}

/** The stage among `nodes` nodes. Of an all-to-all, only one node's share stays within the node. */
export function costsAcrossNodes(machine: Machine, collective: CollectiveName, nodes: number): StageCost[] {
  if (nodes < 2) return [];
  const pattern = PATTERNS[collective];
  const lacksHalving = machine.family === '910a' && !Number.isInteger(Math.log2(nodes));
  const sweep = pattern === 'alltoall' || lacksHalving ? ring(nodes) : halving(nodes);
  return [costOf(pattern, sweep, nodes, machine.networkStepUs.value, pattern === 'alltoall' ? 1 / nodes : 1)];
}
