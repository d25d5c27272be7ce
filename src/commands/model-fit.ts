import { checkHealth } from '../diagnose/compare/comparable.ts';
import { fitReports } from '../diagnose/fit.ts';
import { chooseBase } from '../diagnose/model/evidence.ts';
import { isSameFile, requireWritable, writeFileAtomically } from '../formats/atomic-file.ts';
import { readSavedReport } from '../formats/saved-report.ts';
import { descriptionText, nameOfFile } from '../model/description-file.ts';
import { modeFromFlag } from '../model/expansion-modes.ts';
import { loadMachine } from '../model/machines.ts';
import { itemAt } from '../report/collections.ts';
import { usageError } from '../report/errors.ts';
import { infoFinding } from '../report/findings.ts';
import { shellQuote } from '../report/text.ts';
import type { CommandDefinition } from './shared/command.ts';

interface FitFlags {
  save?: string;
  expansionMode?: string;
}

function requireOwnPath(save: string, reports: readonly string[], outputs: readonly string[]): void {
  requireWritable(save);
  const clash = [...reports, ...outputs].find((path) => isSameFile(path, save));
  if (clash !== undefined) throw usageError(`--save would overwrite the report ${clash}`, 'Choose another name.');
}

export const command: CommandDefinition<FitFlags> = {
  uses: 'machine',
  configure(definition) {
    definition
      .description(
        "Learn a machine's rates and latencies from its copies and collectives, and give the error on rows that the " +
          "fit had not seen. It starts from the built-in description of the reports' SoC, or from --machine.",
      )
      .argument('<reports...>', 'JSON reports of bench, check or import')
      .option('--save <file>', 'write the description, for --machine and --reference')
      .option('--expansion-mode <mode>', "HCCL's mode in runs that do not record it, such as imported ones");
  },
  examples: () => [
    'model fit allreduce.json copies.json --save mine.json',
    'model fit imported.json --machine a3 --expansion-mode AIV --save mine.json',
  ],
  async run({ report, global }, { save, expansionMode }, paths) {
    if (global.devices) throw usageError('--devices has no meaning for model fit', 'Leave it out.');
    if (save !== undefined) requireOwnPath(save, paths, global.outputs);
    const chosen = global.machine === undefined ? undefined : loadMachine(global.machine);
    const reports = paths.map((path) => ({ path, report: readSavedReport(path) }));
    const { base, findings } = chooseBase(reports, chosen);
    const mode = expansionMode === undefined ? undefined : modeFromFlag(base, expansionMode);
    const fit = fitReports(reports, base, save === undefined ? 'fitted' : nameOfFile(save), mode);
    const failedRuns = reports.flatMap(({ path, report: run }) => checkHealth(run, `run in ${path}`));
    report.simulated = fit.machine.simulated ?? false;
    report.environment.nodes = itemAt(reports, 0).report.environment.nodes;
    report.results = fit.rows;
    report.findings = [...findings, ...failedRuns, ...fit.findings];
    if (save === undefined) {
      const advice = 'Add --save mine.json to keep it. --output writes only this report.';
      report.findings.push(infoFinding('description-not-saved', 'the description was not saved', advice));
      return;
    }
    writeFileAtomically(save, descriptionText(fit.machine));
    const advice = `ascend-rt check --level standard --reference ${shellQuote(save)}${report.simulated ? ' --sim' : ''}`;
    report.findings.push(infoFinding('description-saved', `saved the description to ${save}`, advice));
  },
};
