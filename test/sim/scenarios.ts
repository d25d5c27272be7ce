import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { projectRoot } from '../support/cli.ts';
import { compile, execute, linkFlags, simulate } from './simulate.ts';

const clients = join(projectRoot, 'test/sim/clients');
const files = readdirSync(clients).filter((name) => name.endsWith('.c'));
const SCENARIO_LIMIT_MS = 60_000;

function scenariosIn(file) {
  const text = readFileSync(join(clients, file), 'utf8');
  const found = [...text.matchAll(/^SCENARIO(?:\(|_WITH\("(.*?)",\s+)"(.*?)"\)/gm)];
  if (found.length !== text.match(/^SCENARIO/gm).length) throw new Error(`${file} has a scenario that cannot be read`);
  return found.map(([, options = '', title]) => ({ options, title }));
}

async function buildClients(folder) {
  const kernels = ['-shared', '-fPIC', join(clients, '../host-kernels.c'), '-o', 'host-kernels.so'];
  const sources = ['-c', '-fPIC', ...files.map((file) => join(clients, file))];
  await Promise.all([kernels, sources].map((args) => compile(args, { cwd: folder })));
  for (const cann of ['8.1', '9']) {
    // As a library, the client may name CANN 9 calls that its 8.1 scenarios never make.
    const libraries = linkFlags(await simulate(`cann=${cann}`));
    const objects = files.map((file) => file.replace(/c$/, 'o'));
    const library = join(folder, `client-${cann}.so`);
    await compile(['-shared', '-Wl,-z,lazy', ...objects, ...libraries, '-o', library], { cwd: folder });
    await compile([library, ...libraries, '-Wl,--allow-shlib-undefined', '-o', join(folder, `client-${cann}`)]);
  }
}

/** Declares a test for each SCENARIO in `clients/`. */
export function testScenarios(extraEnv = {}) {
  let folder = '';
  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), 'ascend-rt-test-'));
    await buildClients(folder);
  });
  afterAll(() => rmSync(folder, { recursive: true, force: true }));

  for (const file of files.filter((name) => name !== 'client.c')) {
    describe(file, () => {
      for (const { options, title } of scenariosIn(file)) {
        test(title, async () => {
          const { cann, env } = await simulate(options);
          const settings = { env: { ...env, ...extraEnv }, cwd: folder, timeout: SCENARIO_LIMIT_MS };
          const { stdout, stderr } = await execute(join(folder, `client-${cann}`), [title], settings);
          expect({ stdout, stderr }).toEqual({ stdout: 'done\n', stderr: '' });
        });
      }
    });
  }
}
