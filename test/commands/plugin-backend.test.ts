import { expect, test } from 'vitest';
import { rowsOfKind, runJson } from '../support/cli.ts';
import { buildPlugin } from '../support/plugin.ts';

async function runThrough(build, line) {
  return runJson([...line.split(' '), '--plugin', await buildPlugin(build)]);
}

const ALLREDUCE = 'bench allreduce --ranks 2 -b 4K -e 4K -n 2';

test('bench allreduce checks its data across two processes, on the host clock, and says so', async () => {
  const { code, report } = await runThrough({ layout: '2.6' }, `${ALLREDUCE} -o avg -d bf16`);
  expect([code, report.simulated, report.environment.nodes[0].backend]).toEqual([0, false, 'fixture']);
  expect(rowsOfKind(report, 'collective')).toMatchObject([{ op: 'avg', ranks: 2, clock: 'host', wrongElements: 0 }]);
  const notes = report.findings.filter(({ id }) => id === 'backend-note').map(({ message }) => message);
  expect(notes.join('\n')).toMatch(/layout 2\.6.*\n.*host clock/);
});

test('bench allreduce catches an all-reduce that returns success and does nothing', async () => {
  const { code, errors } = await runThrough({ faults: ['all-reduce-does-nothing'] }, ALLREDUCE);
  expect([code, errors.map(({ id }) => id)]).toEqual([1, ['wrong-data']]);
});

test.each([
  ['--expect-devices 4', 0],
  ['--expect-devices 8', 3],
  ['--min-driver 99', 2],
])('doctor %s passes nothing that it did not check, and exits %i', async (flags, status) => {
  expect((await runThrough({}, `doctor --no-open ${flags}`)).code).toBe(status);
});
