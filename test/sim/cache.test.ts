import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach, expect, test, vi } from 'vitest';
import { cached, cacheFolder } from '../../src/sim/cache.ts';
import { temporaryFolder } from '../support/cli.ts';

afterEach(() => vi.unstubAllEnvs());

test('of several runs that race, one fills the entry and all get it whole', async () => {
  const folder = temporaryFolder();
  let fills = 0;
  const fill = async (draft) => {
    fills++;
    await sleep(100);
    writeFileSync(join(draft, 'file'), 'whole');
  };
  const first = cached(join(folder, 'entry'), fill);
  await sleep(10);
  const entries = await Promise.all([first, ...[1, 2, 3].map(() => cached(join(folder, 'entry'), fill))]);
  expect(entries.map((entry) => readFileSync(join(entry, 'file'), 'utf8'))).toEqual(Array(4).fill('whole'));
  expect({ fills, names: readdirSync(folder) }).toEqual({ fills: 1, names: ['entry'] });
});

test('a failed fill leaves nothing, and the draft of a killed run is swept away', async () => {
  const folder = temporaryFolder();
  const abandoned = join(folder, 'entry.draft-1-killed');
  mkdirSync(abandoned);
  utimesSync(abandoned, 0, 0);
  const fail = (draft) => writeFileSync(join(draft, 'no/such/folder'), '');
  await expect(cached(join(folder, 'entry'), fail)).rejects.toThrow('cannot write entry');
  expect(readdirSync(folder)).toEqual([]);
});

function withUnusableHome() {
  const folder = temporaryFolder();
  writeFileSync(join(folder, 'file'), '');
  vi.stubEnv('XDG_CACHE_HOME', join(folder, 'file'));
  vi.stubEnv('TMPDIR', folder);
  return { folder, fallback: join(folder, `ascend-rt-${process.getuid()}`) };
}

test('without a usable cache, a private folder in tmp serves', () => {
  const { folder, fallback } = withUnusableHome();
  expect(cacheFolder()).toBe(fallback);
  vi.stubEnv('XDG_CACHE_HOME', join(folder, 'a:b'));
  expect(cacheFolder()).toBe(fallback);
  expect(existsSync(join(folder, 'a:b'))).toBe(false);
});

test('a folder in tmp that others can write to is refused', () => {
  const { fallback } = withUnusableHome();
  mkdirSync(fallback);
  chmodSync(fallback, 0o777);
  expect(cacheFolder).toThrow('can use neither');
});

test('a link in tmp is refused', () => {
  const { folder, fallback } = withUnusableHome();
  symlinkSync(folder, fallback);
  expect(cacheFolder).toThrow('can use neither');
});
