import { COLLECTIVE_NAMES, findCollective } from '../catalog/collectives.ts';
import { DATA_TYPE_NAMES, findDataType, REDUCE_OPS } from '../catalog/data-types.ts';
import { type ImportOptions, importRuns } from '../diagnose/import.ts';
import { MAX_LOG_BYTES, parseBenchmarkLog } from '../formats/benchmark-log.ts';
import { readTextFile } from '../formats/text-file.ts';
import { itemAt } from '../report/collections.ts';
import type { CommandDefinition } from './shared/command.ts';
import { flag, integer, oneOf } from './shared/flags.ts';

const MAX_COUNT = 1_000_000;

const collective = (text: string): string =>
  oneOf(COLLECTIVE_NAMES.filter((name) => name !== 'barrier'))(findCollective(text) ?? text);
const dataType = (text: string): string => oneOf(DATA_TYPE_NAMES)(findDataType(text) ?? text);

export const command: CommandDefinition<ImportOptions> = {
  uses: 'files',
  configure(definition) {
    definition
      .description(
        'Turn the output of hccl_test or nccl-tests into a report, to serve as a baseline. hccl_test prints neither ' +
          'the collective nor the rank count, so give them unless the log also has the command line. Add --sim for ' +
          'a log that was made on a simulator.',
      )
      .argument('<log>', 'what the program printed, or - for standard input')
      .addOption(flag('--collective <name>', 'the collective: allreduce, all_gather, ...', collective))
      .addOption(flag('--ranks <count>', 'the ranks of the whole job', integer(1, MAX_COUNT)))
      .addOption(flag('--nodes <count>', 'the nodes that they ran on (default: 1)', integer(1, MAX_COUNT)))
      .addOption(flag('-d, --datatype <type>', "the run's data type (default: fp32)", dataType))
      .addOption(flag('-o, --op <name>', "the run's reduction (default: sum)", oneOf(REDUCE_OPS)))
      .addOption(flag('-r, --root <rank>', "the run's root (default: 0)", integer(0, MAX_COUNT)))
      .option('--device-time-only', 'the run was made with hccl_test -t 1')
      .addOption(flag('--run <number>', 'take only this run of the log, counted from 1', integer(1, MAX_COUNT)));
  },
  examples: () => [
    'import all_reduce.log --collective allreduce --ranks 8 --output baseline.json',
    'import all_gather.log --collective allgather --ranks 32 --nodes 4 -d bf16 --json',
    'import all_reduce_perf.log',
  ],
  async run({ report, global }, flags, args) {
    const path = itemAt(args, 0);
    const log = parseBenchmarkLog(readTextFile(path, MAX_LOG_BYTES));
    const { rows, nodes, simulated, findings } = importRuns(log, path, flags);
    report.simulated = simulated || global.sim;
    report.environment.nodes = nodes;
    report.results = rows;
    report.findings = findings;
  },
};
