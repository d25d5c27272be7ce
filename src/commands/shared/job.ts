import type { Command } from 'commander';
import { chooseDevices } from '../../jobs/devices.ts';
import type { Place } from '../../jobs/protocol.ts';
import type { Session } from '../../jobs/session.ts';
import { usageError } from '../../report/errors.ts';
import { plural } from '../../report/units.ts';
import type { Context } from './command.ts';
import { flag, integer } from './flags.ts';
import { openSession } from './session.ts';

const MAX_RANKS = 16_384;

export interface JobFlags {
  ranks?: number;
  npus?: number;
}

/** The devices that a run's ranks are on, over one node or many. */
export interface Job {
  session: Session;
  /** In rank order. Starts each node's runtime, and refuses counts that the devices cannot meet. */
  members(): Promise<Place[]>;
  /** With `--rank-table`: each node's path to it, from which the whole job's communicator is made. */
  rankTablePaths?: string[];
}

/** `launcher` is the command's default for `--launcher`. */
export function addJobFlags(command: Command, _launcher: 'auto' | 'none'): void {
  command
    .addOption(
      flag('--ranks <count>', "the job's total of ranks (default: one for each device)", integer(1, MAX_RANKS)),
    )
    .addOption(flag('-p, --npus <count>', 'ranks on each node', integer(1, MAX_RANKS)));
}

export async function openJob(context: Context, { ranks, npus }: JobFlags): Promise<Job> {
  const session = await openSession(context);
  const members = async (): Promise<Place[]> => {
    const places = await chooseDevices(session, 0, context.global.devices);
    const wanted = ranks ?? npus ?? places.length;
    if (wanted > places.length) {
      throw usageError(`${wanted} ranks need as many devices, but there are only ${plural(places.length, 'device')}`);
    }
    return places.slice(0, wanted);
  };
  return { session, members };
}
