// Files that a released version saved, on the simulator. They must keep opening, so they are never regenerated.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { projectRoot, rowsOfKind, runJson } from './support/cli.ts';

const saved = (name) => join(projectRoot, 'test/fixtures/saved', name);

test('a report of format 1 opens whole', async () => {
  const { code, report } = await runJson(['report', saved('report-v1.json')]);
  expect([code, report]).toEqual([0, JSON.parse(readFileSync(saved('report-v1.json'), 'utf8'))]);
});

test("a report of format 1 still matches today's rows as a baseline", async () => {
  const tests = '--only allreduce,host-bandwidth,peer-bandwidth';
  const { report } = await runJson([
    ...`check --sim --devices 0,1 ${tests} --baseline`.split(' '),
    saved('report-v1.json'),
  ]);
  expect(rowsOfKind(report, 'comparison').map(({ changePercent }) => changePercent)).toEqual(
    Array(6).fill(expect.any(Number)),
  );
});

test('a machine file of format 1 still predicts the run that it was learnt from', async () => {
  const { report } = await runJson([
    ...'model predict allreduce --ranks 2 -e 8K --machine'.split(' '),
    saved('machine-v1.json'),
  ]);
  expect(rowsOfKind(report, 'prediction')[0].timeUs.median).toBeCloseTo(122.45, 1);
});
