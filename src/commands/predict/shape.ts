import type { Machine } from '../../model/machine.ts';
import { usageError } from '../../report/errors.ts';
import { plural } from '../../report/units.ts';
import type { PredictFlags } from './flags.ts';

export interface JobShape {
  ranks: number;
  nodes: number;
  /** The devices that each node brings. */
  devices: number[];
}

function unevenAdvice(ranks: number, most: number): string {
  const below = Math.floor(ranks / most) * most;
  return `Give a multiple of ${most}, such as ${below > 0 ? `${below} or ` : ''}${below + most}, or set -p.`;
}

/** Any two of the counts give the third. Ranks alone fill as few nodes as they can, all alike. */
export function jobShape(machine: Machine, flags: PredictFlags, offered: readonly number[]): JobShape {
  const most = flags.npus ?? offered.length;
  const nodes = flags.nodes ?? Math.ceil((flags.ranks ?? most) / most);
  const ranks = flags.ranks ?? nodes * most;
  if (flags.npus !== undefined && ranks !== nodes * most) {
    const message = `--ranks ${ranks} does not match -p ${most} on ${plural(nodes, 'node')}`;
    throw usageError(message, "--ranks is the job's total, so it must be -p times the nodes.");
  }
  if (ranks % nodes !== 0) {
    const message = `--ranks ${ranks} cannot be shared evenly among ${plural(nodes, 'node')}`;
    throw usageError(message, unevenAdvice(ranks, flags.nodes ?? most));
  }
  if (ranks / nodes > offered.length) {
    const has = offered.length < machine.devices ? '--devices names' : `${machine.name} has`;
    const message = `${ranks / nodes} ranks on a node need as many devices, but ${has} ${offered.length}`;
    throw usageError(message, 'Spread them over more nodes.');
  }
  return { ranks, nodes, devices: offered.slice(0, ranks / nodes) };
}
