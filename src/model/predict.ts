import type { CollectiveName } from '../catalog/collectives.ts';
import type { CopyDirection } from '../report/rows/copy.ts';
import { costsAcrossNodes, costsWithinNode, type StageCost } from './collective-cost.ts';
import { defaultMode, fallbackBytes } from './expansion-modes.ts';
import { type LinkName, linkNamed, type Machine } from './machine.ts';

export interface CollectiveCall {
  collective: CollectiveName;
  /** The whole vector, as in a measured row. */
  bytes: number;
  nodes: number;
  ranksPerNode: number;
  /** The links among the devices of a node. */
  links: readonly LinkName[];
  /** The expansion mode asked for. */
  mode: string;
}

export interface CopyCall {
  direction: CopyDirection;
  bytes: number;
  /** For `p2p`. */
  link?: LinkName;
  pageable?: boolean;
}

export type Call = CollectiveCall | CopyCall;

/** What bytes go through. */
interface Channel {
  title: string;
  /** The path of its rate in the description. */
  figure: string;
  rateGBps: number;
}

export interface Prediction {
  timeUs: number;
  /** The part that does not grow with the size. */
  latencyUs: number;
  /** Where the bytes spend the longest; `null` when none move. */
  limit: Channel | null;
}

export interface CollectivePrediction extends Prediction {
  /** Within a node, then across nodes, such as `mesh + NHR`. */
  algorithm: string;
  /** The expansion mode that runs the call. */
  mode: string;
}

interface Stage {
  algorithm: string;
  channel: Channel;
  latencyUs: number;
  transferUs: number;
  timeUs: number;
}

const BYTES_PER_US_AT_1_GBPS = 1000;

function transferUs(bytes: number, rateGBps: number): number {
  return bytes / rateGBps / BYTES_PER_US_AT_1_GBPS;
}

function least<Item>(items: readonly Item[], measure: (item: Item) => number): Item | undefined {
  return items.toSorted((a, b) => measure(a) - measure(b))[0];
}

function slowestLink(machine: Machine, names: readonly LinkName[]): Channel {
  const name = least(names, (each) => linkNamed(machine, each).collectiveGBps.value) ?? 'group';
  const { kind, collectiveGBps } = linkNamed(machine, name);
  return { title: kind, figure: `links.${name}.collectiveGBps`, rateGBps: collectiveGBps.value };
}

function cheapestStage(machine: Machine, costs: StageCost[], bytes: number, channel: Channel): Stage | undefined {
  const stages = costs.map(({ algorithm, latencyUs, linkPasses, reducePasses }) => {
    const linkUs = transferUs(bytes * linkPasses, channel.rateGBps);
    const reduceUs = transferUs(bytes * reducePasses, machine.reduceGBps.value);
    return { algorithm, channel, latencyUs, transferUs: linkUs, timeUs: latencyUs + linkUs + reduceUs };
  });
  return least(stages, ({ timeUs }) => timeUs);
}

function stagesOf(machine: Machine, { collective, bytes, nodes, ranksPerNode, links }: CollectiveCall): Stage[] {
  const within = costsWithinNode(machine, collective, ranksPerNode);
  const across = costsAcrossNodes(machine, collective, nodes).filter(
    ({ pipelinedFromBytes }) =>
      !pipelinedFromBytes || (ranksPerNode > 1 && bytes / (nodes * ranksPerNode) >= pipelinedFromBytes),
  );
  // A message takes one way or the other, and they all travel at once, so the slowest one is the call's time.
  const isMessage = collective === 'sendrecv';
  const bytesBeside = (other: StageCost[]): number => (isMessage ? bytes : bytes * (other[0]?.otherStageShare ?? 1));
  const network = { title: 'network', figure: 'networkGBps', rateGBps: machine.networkGBps.value };
  const stages = [
    cheapestStage(machine, within, bytesBeside(across), slowestLink(machine, links)),
    cheapestStage(machine, across, bytesBeside(within), network),
  ].filter((stage) => stage !== undefined);
  return isMessage ? stages.toSorted((a, b) => b.timeUs - a.timeUs).slice(0, 1) : stages;
}

export function predictCollective(machine: Machine, call: CollectiveCall): CollectivePrediction {
  const { collective, bytes, nodes, ranksPerNode } = call;
  const fallsBack = bytes / (nodes * ranksPerNode) > fallbackBytes(machine, call.mode, collective, nodes);
  const mode = fallsBack ? defaultMode(machine) : call.mode;
  const launchUs = machine.launchUs[mode]?.value ?? 0;
  const stages = stagesOf(machine, call);
  // A pipeline has bytes left to pay for only when the network cannot keep up with the links.
  const lagging = stages.find((stage) => stage.algorithm === 'pipeline' && stage.transferUs > 0);
  const longest = lagging ?? least(stages, (stage) => -stage.transferUs);
  return {
    timeUs: stages.reduce((total, stage) => total + stage.timeUs, launchUs),
    latencyUs: stages.reduce((total, stage) => total + stage.latencyUs, launchUs),
    limit: longest && bytes > 0 ? longest.channel : null,
    algorithm: stages.map(({ algorithm }) => algorithm).join(' + ') || 'none',
    mode,
  };
}

function copyChannel(machine: Machine, { direction, link = 'group', pageable }: CopyCall): Channel {
  if (direction === 'd2d') return { title: 'device memory', figure: 'd2dGBps', rateGBps: machine.d2dGBps.value };
  if (direction === 'p2p') {
    const { kind, copyGBps } = linkNamed(machine, link);
    if (!copyGBps) throw new RangeError(`the ${link} link has no peer access`);
    return { title: kind, figure: `links.${link}.copyGBps`, rateGBps: copyGBps.value };
  }
  const figure = `${direction}GBps` as const;
  if (pageable && machine.pageableGBps.value < machine[figure].value) {
    return { title: 'host memory', figure: 'pageableGBps', rateGBps: machine.pageableGBps.value };
  }
  return { title: machine.pcie ? 'PCIe' : 'host link', figure, rateGBps: machine[figure].value };
}

/** A peer copy must be over a link that has peer access. */
export function predictCopy(machine: Machine, call: CopyCall): Prediction {
  const limit = copyChannel(machine, call);
  const latencyUs = machine.copyLatencyUs.value;
  return { timeUs: latencyUs + transferUs(call.bytes, limit.rateGBps), latencyUs, limit };
}

export function predictedUs(machine: Machine, call: Call): number {
  return ('collective' in call ? predictCollective(machine, call) : predictCopy(machine, call)).timeUs;
}
