import { expect, test } from 'vitest';
import { projectRoot, runCli } from '../support/cli.ts';

test('the tests for real hardware pass on the simulator, through sim exec', async () => {
  const { code, stdout } = await runCli('sim exec --sim-cann 8.1 -- npm run test:hardware', { cwd: projectRoot });
  expect(code, stdout).toBe(0);
  expect(stdout).toMatch(/\d\d passed/);
});
