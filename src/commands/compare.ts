import { checkHealth } from '../diagnose/compare/comparable.ts';
import { type CompareOptions, compareReports, DEFAULT_MAX_REGRESSION_PERCENT } from '../diagnose/compare.ts';
import { readSavedReport } from '../formats/saved-report.ts';
import { itemAt } from '../report/collections.ts';
import type { CommandDefinition } from './shared/command.ts';
import { addCompareFlags } from './shared/compare-flags.ts';

export const command: CommandDefinition<CompareOptions> = {
  uses: 'files',
  configure(definition) {
    addCompareFlags(definition)
      .description(
        "Match two reports' rows by their parameters and call each faster, slower, the same or unclear, from both " +
          "runs' spread. A regression exits 5.",
      )
      .argument('<baseline>', 'a JSON report, from --output or import')
      .argument('<new>', 'the JSON report to judge');
  },
  examples: () => [
    'compare last-week.json now.json',
    'compare last-week.json now.json --max-regression 5% --output change.html',
    'compare imported.json now.json --allow-other-method',
  ],
  async run({ report }, flags, args) {
    const baseline = readSavedReport(itemAt(args, 0));
    const current = readSavedReport(itemAt(args, 1));
    report.simulated = baseline.simulated || current.simulated;
    report.environment.nodes = current.environment.nodes;
    report.options.maxRegression ??= DEFAULT_MAX_REGRESSION_PERCENT;
    const { rows, findings } = compareReports(baseline, current, flags);
    report.results = rows;
    report.findings = [...findings, ...checkHealth(current, 'new run')];
  },
};
