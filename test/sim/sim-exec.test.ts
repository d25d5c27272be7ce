import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { projectRoot, runCli, runJson, startCli, temporaryFolder } from '../support/cli.ts';
import { compile, linkFlags, simulate } from './simulate.ts';

let folder = '';
let program = '';

beforeAll(async () => {
  folder = mkdtempSync(join(tmpdir(), 'ascend-rt-test-'));
  program = join(folder, 'node-rank');
  await compile([join(projectRoot, 'test/sim/node-rank.c'), ...linkFlags(await simulate()), '-o', program]);
});
afterAll(() => rmSync(folder, { recursive: true, force: true }));

/** The command line of each rank of a job with one device on each of `nodes` nodes. */
function job(nodes, ...faults) {
  const table = join(temporaryFolder(), 'ranks.json');
  const ranks = Array.from({ length: nodes }, (_, rank) => String(rank));
  const servers = ranks.map((rank) => ({ server_id: `${table}-${rank}`, device: [{ device_id: '0', rank_id: rank }] }));
  writeFileSync(table, JSON.stringify({ status: 'completed', version: '1.0', server_list: servers }));
  const options = faults.flatMap((fault) => ['--fault', fault]);
  return ranks.map((rank) => ['sim', 'exec', '--node', rank, ...options, '--', program, table, rank]);
}

test("a program's input, output, own flags and exit status pass through", async () => {
  const script = 'cat; echo "$1" >&2; exit 7';
  const run = await runCli(['sim', 'exec', '--', 'sh', '-c', script, 'sh', '--json'], { input: 'in' });
  expect(run).toMatchObject({ code: 7, stdout: 'in', stderr: '--json\n' });
});

test('our own commands find the simulated machine and say that it is one', async () => {
  const ours = [process.execPath, join(projectRoot, 'bin/ascend-rt.js'), 'devices', '--json'];
  const report = JSON.parse((await runCli(['sim', 'exec', '--machine', 'a3', '--', ...ours])).stdout);
  expect(report.simulated).toBe(true);
  expect(report.results.filter(({ kind }) => kind === 'device')).toHaveLength(16);
});

test('ranks on two nodes find each other, and slow-nic on one slows both', async () => {
  const timesUs = async (...faults) =>
    (await Promise.all(job(2, ...faults).map((args) => runCli(args)))).map(({ stdout }) => Number(stdout));
  const [healthy] = await timesUs();
  expect(healthy).toBeGreaterThan(0);
  for (const slowed of await timesUs('slow-nic:node=1,factor=2')) expect(slowed / healthy).toBeCloseTo(2);
});

test('crash is a real segmentation fault, and chatter goes to stdout', async () => {
  const run = await runCli(job(1, 'chatter', 'crash:device=0,call=HcclAllReduce')[0]);
  expect(run.code).toBe(139);
  expect(run.stdout).toMatch(/^\[INFO\] ASCENDCL.*aclInit\n/);
});

test('hang never returns, and SIGTERM reaches the program', async () => {
  const { child, output, ended } = startCli(job(1, 'chatter', 'hang:call=aclrtMalloc')[0]);
  await vi.waitFor(() => expect(output.stdout).toContain('aclrtMalloc'), { timeout: 60_000 });
  child.kill();
  expect(await ended).toMatchObject({ code: 143, stdout: expect.stringMatching(/aclrtMalloc\n$/) });
});

test.each([
  ['sim exec -- no-such-program', 'cannot run no-such-program'],
  ['sim exec --output report.json -- true', 'writes no report'],
])('%s is a usage error', async (line, complaint) => {
  const { code, errors } = await runJson(line, { cwd: temporaryFolder() });
  expect({ code, message: errors[0].message }).toEqual({ code: 2, message: expect.stringContaining(complaint) });
});

test.each([
  ['/no/such/cc', 'no-compiler'],
  ['false', 'compile-failed'],
])('CC=%s is a problem of the environment', async (CC, id) => {
  const { code, errors } = await runJson('sim exec -- true', { env: { CC, XDG_CACHE_HOME: temporaryFolder() } });
  expect({ code, id: errors[0].id }).toEqual({ code: 3, id });
});
