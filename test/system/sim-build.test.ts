import { cpSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { buildPrebuiltLibraries } from '../../src/sim/libraries.ts';
import { execute } from '../sim/simulate.ts';
import { projectRoot, runJson, temporaryFolder } from '../support/cli.ts';

const SMALL_JOB = 'bench allreduce --sim --ranks 2 -b 8K -e 8K -n 2';

test('runs that race on a cold cache, in a path with spaces and Chinese, all pass and build once', async () => {
  const cache = join(temporaryFolder(), '我的 缓存');
  const runs = await Promise.all([1, 2, 3].map(() => runJson(SMALL_JOB, { env: { XDG_CACHE_HOME: cache } })));
  expect(runs.map(({ code }) => code)).toEqual([0, 0, 0]);
  expect(readdirSync(join(cache, 'ascend-rt')).map((name) => name.split('-')[0])).toEqual(['host', 'libraries']);
});

test('a package with prebuilt libraries needs neither a compiler nor a home', async () => {
  const copy = join(temporaryFolder(), '安装 目录');
  mkdirSync(copy);
  for (const part of ['bin', 'dist', 'sim', 'package.json']) {
    cpSync(join(projectRoot, part), join(copy, part), { recursive: true });
  }
  symlinkSync(join(projectRoot, 'node_modules'), join(copy, 'node_modules'));
  await buildPrebuiltLibraries('cc -Werror', join(copy, 'sim/prebuilt', process.arch));
  const env = { PATH: '/no/such/folder', HOME: '/dev/null', TMPDIR: temporaryFolder() };
  const args = [join(copy, 'bin/ascend-rt.js'), ...SMALL_JOB.split(' '), '--json'];
  const { stdout } = await execute(process.execPath, args, { env });
  expect(JSON.parse(stdout)).toMatchObject({ status: 'pass', simulated: true });
});
