import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import {
  hcclSupport,
  whyDevicesUnlinked,
  whyGroupUnsupported,
  whyNotHeld,
  whyUnsupported,
} from '../../src/catalog/collective-support.ts';
import { projectRoot, runJson } from '../support/cli.ts';

const [A2, A3, FIRST, DUO, NEWEST] = ['Ascend910B3', 'Ascend910_9391', 'Ascend910B', 'Ascend310P3', 'Ascend950DT_9591'];
const MIB = 2 ** 20;
const ROCE = { env: { HCCL_INTRA_ROCE_ENABLE: '1' } };

function whyNot(support, collective, ranks, nodes = 1) {
  return whyUnsupported(support, { collective, dataType: 'fp32', op: null, ranks, nodes });
}

describe.each(['allgatherv', 'reducescatterv'])('before CANN 8.3, %s', (collective) => {
  const early = { earlyRelease: true };

  test('is absent from A3', () => {
    expect(whyNot(hcclSupport(A3, early), collective, 2)).toBe(`${A3} has no ${collective} before CANN 8.3`);
    expect(whyNot(hcclSupport(A3), collective, 2)).toBeUndefined();
  });

  test('stays within one mesh of A2', () => {
    expect(whyNot(hcclSupport(A2, early), collective, 8)).toBeUndefined();
    expect(whyNot(hcclSupport(A2, early), collective, 16)).toContain('on at most 8 ranks before CANN 8.3');
    expect(whyNot(hcclSupport(A2, early), collective, 2, 2)).toContain('within one node only before CANN 8.3');
    expect(whyNot(hcclSupport(A2), collective, 16, 2)).toBeUndefined();
  });
});

test('the release that is installed decides what an A3 is asked to do', async () => {
  const run = (cann) => runJson(`bench allgatherv --sim --machine a3 --sim-cann ${cann} --ranks 2 -e 8K -n 1 -w 0`);
  const [early, current] = await Promise.all([run('8.1'), run('9')]);
  expect([early.code, current.code]).toEqual([2, 0]);
  expect(early.errors[0].message).toContain('before CANN 8.3');
});

test('a ring of messages round a 16-device A2 box needs RoCE within the node', async () => {
  expect(whyNot(hcclSupport(A2), 'sendrecv', 16, 2)).toBeUndefined();
  expect(whyNot(hcclSupport(A2, ROCE), 'sendrecv', 16)).toBeUndefined();
  expect(whyNot(hcclSupport(A3), 'sendrecv', 16)).toBeUndefined();
  const machine = join(projectRoot, 'test/sim/a2-box.json');
  const { code, errors } = await runJson(['bench', 'sendrecv', '--sim', '--machine', machine, '--ranks', '16']);
  expect([code, errors[0].message]).toEqual([2, expect.stringContaining('without HCCL_INTRA_ROCE_ENABLE=1')]);
});

test.each([
  [FIRST, [0, 1, 2, 3], undefined],
  [FIRST, [1, 3, 5, 7], undefined],
  [FIRST, [1, 2, 3, 4], 'physical device 1 needs physical device 5'],
  [A2, [9, 10, 15], undefined],
  [A2, [0, 1, 8, 9], undefined],
  [A2, [0, 8, 9], 'physical device 9 needs physical device 1'],
  [A3, [0, 9], undefined],
])('on %s, devices %j are linked unless one lacks its twin in the other mesh', (soc, ids, reason) => {
  expect(whyDevicesUnlinked(hcclSupport(soc), ids)).toEqual(reason && expect.stringContaining(reason));
});

test('RoCE within the node links any devices of an A2 box', () => {
  expect(whyDevicesUnlinked(hcclSupport(A2, ROCE), [0, 9])).toBeUndefined();
});

test('a 950 node may bring more than eight ranks', () => {
  expect(whyGroupUnsupported(hcclSupport(NEWEST), [16])).toBeUndefined();
});

test.each([
  [A2, {}, 1, 'HCCL_OP_EXPANSION_MODE=AIV'],
  [A3, { HCCL_OP_EXPANSION_MODE: 'AI_CPU' }, 1, 'HCCL_OP_EXPANSION_MODE=AIV'],
  [DUO, { HCCL_OP_EXPANSION_MODE: 'AIV' }, 1, 'does not support'],
  [A2, { HCCL_OP_EXPANSION_MODE: 'AIV', HCCL_BUFFSIZE: '100' }, 1, 'HCCL_BUFFSIZE above 100'],
  [A2, { HCCL_OP_EXPANSION_MODE: 'AIV', HCCL_BUFFSIZE: '101' }, 64, undefined],
  [NEWEST, { HCCL_OP_EXPANSION_MODE: 'CCU_SCHED' }, 15, undefined],
  [NEWEST, { HCCL_OP_EXPANSION_MODE: 'CCU_SCHED' }, 16, 'from 16 MiB'],
])('on %s with %j, a call of %i MiB is held only where hccl_test supports it', (soc, env, mib, reason) => {
  const why = whyNotHeld(hcclSupport(soc, { env }), 'allreduce', mib * MIB);
  expect(why).toEqual(reason && expect.stringContaining(reason));
});
