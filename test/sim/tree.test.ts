import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { execute, simulate } from './simulate.ts';

test.each([
  ['8.1', '8.1.RC1', 'ascend-toolkit/set_env.sh', 'libascendcl.so', 'libacl_rt.so'],
  ['9', '9.1.0', 'cann/set_env.sh', 'libacl_rt.so', 'libascendcl.so'],
])('CANN %s is laid out as its installer does', async (cann, version, script, present, absent) => {
  const { root, install } = await simulate(`cann=${cann}`);
  expect(install.cann.version).toBe(version);
  const shell = ['-c', 'source "$0"; echo -n "$ASCEND_HOME_PATH"', join(root, 'usr/local/Ascend', script)];
  const libraries = readdirSync(join((await execute('bash', shell)).stdout, 'lib64'));
  expect(libraries).toContain(present);
  expect(libraries).not.toContain(absent);
});

test('a missing device is gone from the device nodes, the bus and the network file', async () => {
  const { root } = await simulate('missing:device=3');
  expect([2, 3, 4].map((id) => existsSync(join(root, `dev/davinci${id}`)))).toEqual([true, false, true]);
  expect(readdirSync(join(root, 'sys/bus/pci/devices'))).toHaveLength(7);
  expect(readFileSync(join(root, 'etc/hccn.conf'), 'utf8')).not.toContain('address_3');
});

test('faults share a tree, and nodes have addresses of their own', async () => {
  const roots = [];
  for (const options of ['', 'jitter:percent=3,seed=9', 'node=1']) roots.push((await simulate(options)).root);
  expect(roots[1]).toBe(roots[0]);
  const addresses = [roots[0], roots[2]].flatMap((root) =>
    readFileSync(join(root, 'etc/hccn.conf'), 'utf8').match(/192\.0\.2\.\d+/g),
  );
  expect(new Set(addresses).size).toBe(16);
});
