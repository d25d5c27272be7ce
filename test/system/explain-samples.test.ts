import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { codeRows } from '../../src/diagnose/logs/code-argument.ts';
import { DECORATIONS, explainLogs } from '../diagnose/logs/support.ts';
import { samplePath } from '../support/samples.ts';

/** The true cause of each log comes first. The others are those that its lines cannot rule out. */
const READINGS = {
  'errors/container-missing-mounts-507899.log': ['missing-mounts', 'held-by-container', 'no-permission'],
  'errors/device-port-16666-taken.log': ['device-shared'],
  'errors/hbm-not-released.log': ['memory-held'],
  'errors/kernels-for-wrong-chip-EZ9999.log': ['wrong-kernels'],
  'errors/no-passwd-entry-hccl-19.log': ['no-passwd-entry'],
  'errors/numpy2-500001.log': ['python-dependencies'],
  'errors/previous-job-alive-EJ0001.log': ['leftover-ranks'],
  'errors/socket-ifname-not-found.log': ['ifname-missing'],
  'errors/two-groups-one-npu-EJ0003.log': ['device-shared', 'host-port-taken'],
  'errors/two-superpods-one-logical-id.log': ['superpod-id'],
  'errors/visible-devices-out-of-range-207004.log': ['visible-out-of-range'],
  'errors/wedged-device-507018.log': ['device-wedged', 'kernel-bug', 'peer-failed'],
  'hccl-test/init-failed-retcode7.txt': ['leftover-ranks', 'device-shared', 'host-port-taken'],
};

const read = (...parts) => readFileSync(samplePath(...parts), 'utf8');
const filesIn = (folder) => readdirSync(samplePath(folder)).map((name) => `${folder}/${name}`);

describe.each(Object.entries(READINGS))('%s', (file, expected) => {
  test.each(Object.entries(DECORATIONS))('is one error with the right causes, with %s', async (_, decorate) => {
    const { rows, causes } = await explainLogs(decorate(read(file)));
    expect(causes.toSorted()).toEqual(expected.toSorted());
    expect(rows).toHaveLength(1);
  });
});

test('the faulted device is named', async () => {
  expect((await explainLogs(read('errors/wedged-device-507018.log'))).first.devices).toEqual([4]);
});

test('every other sample is free of errors', async () => {
  const folders = ['errors', 'hccl-test', 'nccl-tests', 'profiler', 'rank-tables', 'versions'];
  const healthy = folders.flatMap(filesIn).filter((file) => !(file in READINGS));
  expect(healthy.length).toBeGreaterThan(20);
  expect((await explainLogs(Object.fromEntries(healthy.map((file) => [file, read(file)])))).rows).toEqual([]);
});

test("every code in the vendor's headers is known by its number and by its name", () => {
  const failing = Object.entries(JSON.parse(read('../vendor/abi.json')).errors).filter(([, { value }]) => value !== 0);
  expect(failing.length).toBeGreaterThan(200);
  for (const [name, { family, value }] of failing) {
    const expected = expect.objectContaining({ name, family: family === 'runtime' ? 'acl' : family });
    expect(codeRows(`${value}`)).toContainEqual(expected);
    expect(codeRows(name)).toEqual([expected]);
  }
});
