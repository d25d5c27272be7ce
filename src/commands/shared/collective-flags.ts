import { type Command, Option } from 'commander';
import type { CollectiveName } from '../../catalog/collectives.ts';
import {
  DATA_TYPE_NAMES,
  type DataType,
  findDataType,
  findReduceOp,
  REDUCE_OPS,
  type ReduceOp,
} from '../../catalog/data-types.ts';
import { usageError } from '../../report/errors.ts';
import { KIB, MIB, parseDurationMs, parsePositiveNumber } from '../../report/units.ts';
import { addBlockingFlag, type BlockingFlags } from './blocking.ts';
import { addReferenceFlag, type ReferenceFlags } from './expectations.ts';
import { flag, integer, listOf, oneOf } from './flags.ts';
import { addJobFlags, type JobFlags } from './job.ts';
import { addSweepFlags, type Sweep, type SweepFlags } from './sweep.ts';

export const DEFAULT_SWEEP: Sweep = { minBytes: 8 * KIB, maxBytes: 64 * MIB, stepFactor: 2 };

export interface CollectiveFlags extends SweepFlags, JobFlags, BlockingFlags, ReferenceFlags {
  datatype?: (DataType | 'all')[];
  op?: (ReduceOp | 'all')[];
  root?: number;
  check?: number;
  onlydevicetime?: number;
  inPlace?: boolean;
  uneven?: boolean;
  pattern?: 'ring' | 'all-pairs';
  duration?: number;
  minBusbw?: number;
  hcclTest?: boolean;
}

/** `hccl_test`'s flags for what we do not do, with the one value, if any, that leaves the feature off. */
const UNSUPPORTED: [flags: string, feature: string, off?: string][] = [
  ['-z, --zero_copy <on>', 'zero-copy', '0'],
  ['-m, --symmetric_memory <on>', 'symmetric memory', '0'],
  ['-s, --nslb <on>', 'NSLB'],
  ['-a, --accelerator <mode>', 'choosing the accelerator; set HCCL_OP_EXPANSION_MODE instead'],
];

function nameOrAll<Name extends string>(find: (text: string) => Name | undefined, names: readonly Name[]) {
  return (text: string): Name | 'all' => {
    const name = text.trim().toLowerCase() === 'all' ? 'all' : find(text);
    if (name === undefined) throw usageError(`"${text}" is unknown`, `Choose from ${names.join(', ')} or all.`);
    return name;
  };
}

function refusal([flags, feature, off]: (typeof UNSUPPORTED)[number]): Option {
  const refuse = (value: string): string => {
    if (value !== off)
      throw usageError(`ascend-rt does not support ${feature}`, 'Leave the flag out, or use hccl_test.');
    return value;
  };
  return flag(flags, '', refuse).hideHelp();
}

export function minBusBwFlag(): Option {
  return flag('--min-busbw <GB/s>', 'exit 5 if bus bandwidth at the largest size is below this', parsePositiveNumber);
}

/** Every collective takes every flag of `hccl_test`, as its programs do, so that old command lines keep working. */
export function addCollectiveFlags(command: Command, collective: CollectiveName | undefined): void {
  addJobFlags(command, 'auto');
  addSweepFlags(command, DEFAULT_SWEEP);
  const options = [
    flag(
      '-d, --datatype <types>',
      'a list of data types, or all (default: fp32)',
      listOf(nameOrAll(findDataType, DATA_TYPE_NAMES)),
    ),
    flag(
      '-o, --op <operators>',
      'a list of reduce operators, or all (default: sum)',
      listOf(nameOrAll(findReduceOp, REDUCE_OPS)),
    ),
    flag('-r, --root <rank>', 'the root of broadcast, reduce and scatter (default: 0)', integer(0, 2 ** 31)),
    flag('-c, --check <level>', '0 leaves the data unchecked; 1 or 2 checks it (default: 1)', integer(0, 2)),
    flag('-t, --onlydevicetime <on>', '1 queues each round before it starts, so the host is not timed', integer(0, 1)),
    new Option('--in-place', 'use one buffer for input and output (allreduce, allgather, reducescatter)'),
    new Option('--uneven', 'give the ranks different shares (the v forms)'),
    flag('--duration <duration>', 'soak for this long in all, checking after every round', parseDurationMs),
    minBusBwFlag(),
    new Option('--hccl-test', "take hccl_test's defaults and print its table"),
    ...UNSUPPORTED.map(refusal),
  ];
  if (collective === undefined || collective === 'sendrecv') {
    options.push(flag('--pattern <name>', 'for sendrecv: ring (default) or all-pairs', oneOf(['ring', 'all-pairs'])));
  }
  for (const option of options) command.addOption(option);
  addBlockingFlag(command);
  addReferenceFlag(command);
}
