import { rowsOfKind, runJson } from './cli.ts';

function nameOf({ node, device, peer, physicalId }) {
  if (device === undefined) return `node ${node}`;
  if (device === null) return `physical ${physicalId}`;
  return peer === undefined ? `${device}` : `${device}-${peer}`;
}

/** Runs `check --sim`, adding each test's outcome by name and the suspects of its errors, in short. */
export async function runCheck(options, settings = {}) {
  const run = await runJson(`check --sim ${options}`, settings);
  const outcomes = Object.fromEntries(rowsOfKind(run.report, 'test').map(({ name, outcome }) => [name, outcome]));
  const suspects = [...new Set(run.errors.flatMap((error) => error.suspects.map(nameOf)))].sort();
  return { ...run, outcomes, suspects };
}
