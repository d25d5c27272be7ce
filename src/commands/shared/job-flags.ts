import { type Command, Option } from 'commander';
import { formatEndpoint, parseEndpoint } from '../../jobs/cluster/endpoint.ts';
import type { LaunchFlags } from '../../jobs/cluster/launch.ts';
import { LAUNCHER_NAMES, MAX_PROCESSES } from '../../jobs/cluster/launchers.ts';
import { usageError } from '../../report/errors.ts';
import { flag, integer, oneOf } from './flags.ts';

export const TOKEN_VARIABLE = 'ASCEND_RT_TOKEN';

/** Flags are copied into the report before a command runs, so this one must not be able to show its value there. */
class Secret {
  readonly #text: string;

  constructor(text: string) {
    if (text === '') throw usageError('it is empty', 'Give any text that only this job knows.');
    this.#text = text;
  }

  reveal(): string {
    return this.#text;
  }

  toJSON(): string {
    return '(withheld)';
  }
}

export interface JobFlags extends LaunchFlags {
  ranks?: number;
  npus?: number;
  token?: Secret;
  rankTable?: string;
  /** In ms, from a command that retries what is busy: an absent node and a held port are waited for that much longer. */
  wait?: number;
}

/** `launcher` is the command's default for `--launcher`. */
export function addJobFlags(command: Command, launcher: 'auto' | 'none'): void {
  const count = integer(1, MAX_PROCESSES);
  const launchers = ['auto', 'none', ...LAUNCHER_NAMES];
  const options = [
    flag('--ranks <count>', "the job's total of ranks (default: one for each device)", count),
    flag('-p, --npus <count>', 'ranks on each node', count),
    flag('--launcher <name>', `what started a job of many nodes: ${launchers.join(', ')}`, oneOf(launchers)).default(
      launcher,
      launcher,
    ),
    flag('--nodes <count>', "the job's number of nodes", count).implies({ launcher: 'auto' }),
    flag('--node-rank <index>', 'which of them this is, from 0, without a launcher', integer(0, MAX_PROCESSES - 1)),
    flag('--master <host:port>', 'where node 0 meets the others', (text) => formatEndpoint(parseEndpoint(text))),
    flag('--token <text>', `what the nodes know each other by (or set ${TOKEN_VARIABLE})`, (text) => new Secret(text)),
    new Option('--rank-table <file>', "place the ranks and make the communicator from HCCL's rank table"),
  ];
  for (const option of options) command.addOption(option);
}
