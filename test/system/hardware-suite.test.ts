import { expect, test } from 'vitest';
import { projectRoot, runCli } from '../support/cli.ts';

test('the tests for real hardware pass on the simulator, through sim exec', async () => {
  // The other system tests are using the build, so it must not be made again.
  const env = { TEST_BUILD: 'reuse' };
  const { code, stdout } = await runCli('sim exec --sim-cann 8.1 -- npm run test:hardware', { cwd: projectRoot, env });
  expect(code, stdout).toBe(0);
  expect(stdout).toMatch(/\d\d passed/);
});
