import { expect, test } from 'vitest';
import { rowsOfKind, runCli, runJson } from '../support/cli.ts';
import { serverTable } from '../support/rank-tables.ts';

const HELD = 'bench allreduce --sim --ranks 2 -e 8K -n 1 -w 1 -t 1';

test.each([
  [undefined, 'events', ['not-held']],
  ['AIV', 'events-held', []],
])('-t 1 in expansion mode %s times by %s', async (mode, method, findings) => {
  const { code, report } = await runJson(HELD, { env: { HCCL_OP_EXPANSION_MODE: mode } });
  expect([code, rowsOfKind(report, 'collective')[0]?.method]).toEqual([0, method]);
  expect(report.findings.map(({ id }) => id)).toEqual(findings);
});

test('devices that HCCL cannot link are a usage error, and nobody is blamed', async () => {
  const { code, errors } = await runJson('bench allreduce --sim --machine 910a --devices 3,4 -e 8K');
  expect([code, errors[0].message]).toEqual([2, expect.stringContaining('device 3 needs physical device 7')]);
});

test('check lets go of peer devices before it makes a communicator', async () => {
  const { code, errors } = await runJson('check --sim --machine 910a --devices 0,1 --only peer-bandwidth,allreduce');
  expect([code, errors]).toEqual([0, []]);
});

test('a list of visible devices that the runtime cuts short is pointed out', async () => {
  const { report } = await runJson('bench allreduce --sim -e 8K', { env: { ASCEND_RT_VISIBLE_DEVICES: '0-7' } });
  expect(report.findings).toMatchObject([{ id: 'visible-devices-cut-short', advice: expect.stringMatching(/=0,1,2/) }]);
});

test('bench all with a type that no collective takes does not pass on its barrier', async () => {
  expect((await runJson('bench all --sim --ranks 2 -e 8K -d fp8e4m3')).code).toBe(2);
});

test("what hccl_test's table has no place for goes to stderr", async () => {
  const { stdout, stderr } = await runCli('bench all --sim --machine 310p --ranks 2 --hccl-test -b 8K -e 8K');
  expect(stderr).toMatch(/in order: allreduce[\s\S]*skipped[\s\S]*SIMULATED/);
  expect(stdout).not.toMatch(/skipped|SIMULATED/);
});

test('a piped rank table is refused, since HCCL must open it again', async () => {
  const input = JSON.stringify(serverTable({ servers: 1 }));
  const { code, errors } = await runJson('bench allreduce --sim --rank-table -', { input });
  expect([code, errors[0].advice]).toEqual([2, 'Save it to a file first.']);
});
