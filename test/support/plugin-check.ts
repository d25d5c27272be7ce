import { rowsOfKind, runJson } from './cli.ts';
import { buildPlugin } from './plugin.ts';

/** Checks a build of the fixture plugin. `complaints` gives the severity of each error or warning, by its test's name. */
export async function checkPlugin(build, flags = '') {
  const run = await runJson(['plugin', 'check', await buildPlugin(build), ...flags.split(' ').filter(Boolean)]);
  const tests = rowsOfKind(run.report, 'test');
  const testOf = (id) => tests.find(({ outcome, findings }) => outcome === 'failed' && findings.includes(id));
  const raised = run.report.findings.filter(({ severity }) => severity !== 'info');
  return {
    ...run,
    tests,
    outcomes: Object.fromEntries(tests.map(({ name, outcome }) => [name, outcome])),
    complaints: Object.fromEntries(raised.map(({ id, severity }) => [testOf(id)?.name ?? id, severity])),
  };
}
