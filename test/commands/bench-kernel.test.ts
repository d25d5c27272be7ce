import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parseReport, projectRoot, rowsOfKind, runJson } from '../support/cli.ts';
import { readTraceEvents } from '../support/traces.ts';

const X = Float32Array.from({ length: 64 }, (_, index) => index + 1);
const COPYING = '--arg in:x.bin --arg out:256:z.bin --arg u32:64 --expect z.bin=x.bin --tolerance fp32:1e-6';
let folder = '';

function compile(source, output) {
  const flags = ['-Wall', '-Wextra', '-Werror', '-shared', '-fPIC', '-I', join(projectRoot, 'sim/include')];
  execFileSync('cc', [...flags, source, '-o', output], { cwd: folder });
}

function runKernel(flags, env = {}) {
  return runJson(`bench kernel kernels.so --sim ${flags}`, { cwd: folder, env });
}

beforeAll(() => {
  folder = mkdtempSync(join(tmpdir(), 'ascend-rt-test-'));
  compile(join(projectRoot, 'test/fixtures/kernels.c'), 'kernels.so');
  writeFileSync(join(folder, 'x.bin'), X);
});
afterAll(() => rmSync(folder, { recursive: true }));

test('the example kernel passes, with its run time and launch latency', () => {
  const report = parseReport(
    execFileSync(join(projectRoot, 'examples/kernel/run.sh'), ['--json'], { encoding: 'utf8' }),
  );
  const [row] = rowsOfKind(report, 'kernel');
  expect(report).toMatchObject({ status: 'pass', simulated: true });
  expect(row).toMatchObject({ name: 'add', blocks: 8, clock: 'device', wrongElements: 0 });
  expect(Math.min(row.timeUs.median, row.launchUs.median)).toBeGreaterThan(0);
  expect(row.roundTripUs.median).toBeGreaterThan(row.launchUs.median);
});

test.each([
  ['wrong', 'wrong-data', /z.bin is wrong: .* in 1 of 64 elements; element 5 is 6.5, not 6/],
  ['unfinished', 'wrong-data', /32 of 64 elements, all never written/],
  ['overrun', 'out-of-bounds', /past the end of z.bin, which has 256 bytes, at offsets 256 to 287/],
  ['underrun', 'out-of-bounds', /before the start of z.bin, .* at offsets -4 to -1/],
  ['late_overrun', 'out-of-bounds', /past the end of z.bin/],
  ['spoil_input', 'input-overwritten', /of its input x.bin, the first at offset 6/],
  ['crash', 'crash', /crash crashed: .*507015/],
  ['hang --timeout 2s', 'hang', /hang hung: no progress for 2 s/],
])('the kernel %s exits 1 with the cause, and blames no device', async (name, id, message) => {
  const { code, errors } = await runKernel(`--name ${name} ${COPYING}`);
  expect(code).toBe(1);
  expect(errors).toMatchObject([{ id, message: expect.stringMatching(message), suspects: [] }]);
});

test('on CANN 8.1, a tiling key picks the kernel, and the first launch is the one that is saved', async () => {
  const args = '--arg in:x.bin --arg inout:x.bin:sum.bin --arg u32:64 --workspace 256';
  const { code, report } = await runKernel(`--sim-cann 8.1 --tiling-key 7 ${args} -n 9`);
  expect(code).toBe(0);
  expect(readFileSync(join(folder, 'sum.bin'))).toEqual(Buffer.from(X.map((value) => 2 * value).buffer));
  expect(readFileSync(join(folder, 'x.bin'))).toEqual(Buffer.from(X.buffer));
  expect(rowsOfKind(report, 'kernel')).toMatchObject([{ tilingKey: '7', timeUs: { samples: 9 }, wrongElements: null }]);
});

test('a call that fails outside the kernel blames its device, and the other devices still run', async () => {
  const { code, errors, report } = await runKernel(
    `--name right ${COPYING} --devices 0,1 --fault error:device=0,call=aclrtMemset,code=507899`,
  );
  expect(code).not.toBe(0);
  expect(errors).toMatchObject([{ suspects: [{ device: 0 }] }]);
  expect(rowsOfKind(report, 'kernel')).toMatchObject([{ device: 1, wrongElements: 0 }]);
});

test('a name that the file lacks is a usage error', async () => {
  const { code, errors } = await runKernel(`--name absent ${COPYING}`);
  expect([code, errors[0].id]).toEqual([2, 'kernel-not-found']);
});

test('the simulator says that it cannot run Ascend machine code', async () => {
  const ASCEND_MACHINE = 0x1029;
  const elf = readFileSync(join(folder, 'kernels.so'));
  elf.writeUInt16LE(ASCEND_MACHINE, 18);
  writeFileSync(join(folder, 'add.o'), elf);
  const { code, errors } = await runJson('bench kernel add.o --sim --name add', { cwd: folder });
  expect([code, errors[0].message]).toEqual([3, expect.stringMatching(/cannot run Ascend machine code/)]);
});

test('under cannsim record a wait may outlast --timeout, and one launch is timed', async () => {
  const slowly = '--timeout 500ms --fault delay:call=aclrtBinaryLoadFromFile,ms=1000';
  const { code, report } = await runKernel(`--name right ${COPYING} ${slowly}`, { CAMODEL_LOG_PATH: folder });
  expect(code).toBe(0);
  expect(rowsOfKind(report, 'kernel')).toMatchObject([{ timeUs: { samples: 1 } }]);
});

test("CANN's own simulator is also found when only the worker's memory map shows it", async () => {
  compile(join(projectRoot, 'examples/kernel/add.c'), 'libruntime_camodel.so');
  symlinkSync('libruntime_camodel.so', join(folder, 'libalias.so'));
  const { report } = await runKernel(`--name right ${COPYING}`, { LD_PRELOAD: join(folder, 'libalias.so') });
  expect(report.findings).toMatchObject([{ id: 'instruction-simulator', message: expect.stringContaining('60 min') }]);
});

test('under profile, each launch is on the timeline', async () => {
  const { code } = await runJson(
    `profile --sim --dir out -- bench kernel kernels.so --name right ${COPYING} -n 3 -w 0`,
    {
      cwd: folder,
    },
  );
  expect(code).toBe(0);
  expect(readTraceEvents(join(folder, 'out')).filter(({ cat }) => cat === 'kernel')).toHaveLength(1 + 3 + 3);
});

test.each([
  ['--workspace 100G', /need 100 GiB, and the device has/],
  ['--output kernels.json', /would replace kernels.json/],
  ['--arg out:4K:z.json --output z.json', /would replace z.json/],
])('%s is a usage error', async (flags, message) => {
  const { code, errors } = await runKernel(`--name copy ${flags}`);
  expect([code, errors[0].message]).toEqual([2, expect.stringMatching(message)]);
});
