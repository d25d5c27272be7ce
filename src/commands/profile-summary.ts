import { existsSync, statSync } from 'node:fs';
import { DEFAULT_TOP, digestExports } from '../diagnose/profile/digest.ts';
import { inspectProfileFile } from '../formats/profiler/inspect.ts';
import type { CommandDefinition } from './shared/command.ts';
import { flag, integer } from './shared/flags.ts';

const MAX_TOP = 10_000;

export const command: CommandDefinition<{ top: number }> = {
  uses: 'files',
  configure(definition) {
    definition
      .argument('<path>', 'a folder that msprof or torch_npu exported, or one of its CSV files')
      .addOption(flag('--top <count>', 'how many of each list to keep', integer(1, MAX_TOP)).default(DEFAULT_TOP));
  },
  examples: (name) => [`${name} ascend_profiling`, `${name} ASCEND_PROFILER_OUTPUT/kernel_details.csv --top 5`],
  usesFile: async (path) =>
    existsSync(path) && statSync(path).isFile() && Boolean(await inspectProfileFile(path, null)),
  async run({ report, progress }, { top }, paths) {
    const { rows, findings } = await digestExports(paths, top, progress);
    report.results = rows;
    report.findings = findings;
  },
};
