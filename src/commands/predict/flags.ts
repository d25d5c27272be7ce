import type { Command } from 'commander';
import { DATA_TYPE_NAMES, type DataType, findDataType, REDUCE_OPS, type ReduceOp } from '../../catalog/data-types.ts';
import { MODE_VARIABLE } from '../../model/expansion-modes.ts';
import { COPY_DIRECTIONS, type CopyDirection } from '../../report/rows/copy.ts';
import { DEFAULT_SWEEP } from '../shared/collective-flags.ts';
import { flag, integer, listOf, oneOf } from '../shared/flags.ts';
import { addSweepFlags, type SweepFlags } from '../shared/sweep.ts';

const MAX_RANKS = 100_000_000;
const HOST_MEMORIES = ['pinned', 'pageable'] as const;

export interface PredictFlags extends SweepFlags {
  ranks?: number;
  npus?: number;
  nodes?: number;
  datatype?: DataType;
  op?: ReduceOp;
  expansionMode?: string;
  direction?: (CopyDirection | 'all')[];
  hostMemory?: (typeof HOST_MEMORIES)[number];
}

export function addPredictFlags(command: Command): void {
  const count = integer(1, MAX_RANKS);
  const dataType = (text: string): DataType => oneOf(DATA_TYPE_NAMES)(findDataType(text) ?? text);
  const directions = listOf(oneOf([...COPY_DIRECTIONS, 'all']));
  addSweepFlags(command, DEFAULT_SWEEP);
  // A benchmark's command line may be pasted as it is, though how often a call is made changes no prediction.
  for (const option of command.options) option.hideHelp(option.short === '-n' || option.short === '-w');
  const options = [
    flag('--ranks <count>', "the job's total of ranks (default: one node's devices)", count),
    flag('-p, --npus <count>', 'ranks on each node (default: as few nodes as will do)', count),
    flag('--nodes <count>', "the job's number of nodes", count),
    flag('-d, --datatype <type>', 'the data type (default: fp32)', dataType),
    flag('-o, --op <operator>', 'the reduce operator (default: sum)', oneOf(REDUCE_OPS)),
    flag('--expansion-mode <mode>', `HOST, AI_CPU, AIV, ... (default: ${MODE_VARIABLE}, or the SoC's own)`, String),
    flag('--direction <list>', `for copy: any of ${COPY_DIRECTIONS.join(', ')} (default: all)`, directions),
    flag('--host-memory <kind>', 'for copy: pinned (default) or pageable', oneOf(HOST_MEMORIES)),
  ];
  for (const option of options) command.addOption(option);
}
