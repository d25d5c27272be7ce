import { expect, test } from 'vitest';
import { loadMachine } from '../../src/model/machines.ts';
import { errorOf, predicted } from '../model/support.ts';
import { rowsOfKind, runJson } from '../support/cli.ts';
import { samplePath } from '../support/samples.ts';

test.each([
  ['allgather-910b3-90112-run1.txt', 'allgather', 'AIV', 0.05],
  ['allgather-910b3-90112-run2.txt', 'allgather', 'AIV', 0.05],
  ['allgather-910b3-90112-run3.txt', 'allgather', 'AIV', 0.05],
  ['allgather-910b3-same-size-repeated.txt', 'allgather', 'AIV', 0.05],
  ['reducescatter-910b3-720896.txt', 'reducescatter', 'AIV', 0.16],
  ['alltoall-8rank-linear-steps.txt', 'alltoall', 'HOST', 0.21],
])('the built-in A2 stays as close to %s as the manual says', async (file, collective, mode, worstError) => {
  const { report } = await runJson([
    'import',
    samplePath('hccl-test', file),
    '--collective',
    collective,
    '--ranks',
    '8',
  ]);
  const errors = rowsOfKind(report, 'collective').map(({ bytes, timeUs }) =>
    errorOf(predicted(loadMachine('a2'), collective, bytes, { mode }).timeUs.median, timeUs.median),
  );
  expect(errors.length).toBeGreaterThan(0);
  expect(Math.max(...errors)).toBeLessThan(worstError);
});
