import { expect, test } from 'vitest';
import { rowsOfKind, runJson } from '../support/cli.ts';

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
