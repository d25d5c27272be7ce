// No --sim here: these run on whatever runtime the machine has. The devices must be idle, and so all is in
// one file: vitest would run two at once.
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { COLLECTIVE_NAMES } from '../../src/catalog/collectives.ts';
import { socFamily } from '../../src/catalog/socs.ts';
import { rowsOfKind, runCli, runJson, startCli, temporaryFolder } from '../support/cli.ts';

async function passing(command, options = {}) {
  const { code, report, errors } = await runJson(command, options);
  expect({ code, errors }).toEqual({ code: 0, errors: [] });
  return report;
}

function expectRightAndTimed(rows) {
  expect(rows.length).toBeGreaterThan(0);
  expect(rows.filter(({ wrongElements, timeUs }) => wrongElements !== 0 || !(timeUs.median > 0))).toEqual([]);
}

test('doctor finds nothing wrong', () => passing('doctor'));

test('the driver and the runtime agree about the devices', async () => {
  const devices = rowsOfKind(await passing('devices'), 'device');
  const memory = rowsOfKind(await passing('memstat'), 'memory');
  expect(memory.map(({ device }) => device)).toEqual(devices.map(({ device }) => device));
  for (const [index, row] of devices.entries()) {
    expect(row).toMatchObject({ source: 'driver', pciBusId: expect.stringMatching(/^\w{4}:\w\w:\w\w\.\d$/) });
    // These bounds catch a wrong unit, not a warm card.
    expect(row.temperatureC).toSatisfy((degrees) => degrees > 5 && degrees < 110);
    expect(row.powerW).toSatisfy((watts) => watts === null || (watts > 5 && watts < 1500));
    expect(memory[index].totalBytes / row.totalBytes).toSatisfy((share) => share > 0.75 && share <= 1.05);
  }
});

test('the driver gives the links between the devices', async ({ skip }) => {
  const [{ name }] = rowsOfKind(await passing('devices'), 'device');
  skip(['910a', '310p'].includes(String(socFamily(name))), 'the driver has no topology for this chip');
  await passing('devices --topology');
});

test('memory can be probed, and keeps its patterns', async () => {
  const report = await passing('memstat --devices 0 --probe --test 32M');
  expect(rowsOfKind(report, 'memory-test')).toMatchObject([{ wrongBytes: 0, testedBytes: 32 * 2 ** 20 }]);
});

test.each(['--host-memory pinned,staged,pageable', '--blocking --offset 3', '--bidirectional --direction h2d'])(
  'copies are right with %s',
  async (options) => expectRightAndTimed(rowsOfKind(await passing(`bench copy -b 4K -e 4M -f 32 ${options}`), 'copy')),
);

test('the device clock is in step with the size of a copy', async () => {
  const [row] = rowsOfKind(await passing('bench copy --devices 0 --direction h2d -b 16M -e 16M'), 'copy');
  // No host link is outside this, while a clock that is wrong by a thousand is.
  expect(row.bandwidthGBps).toSatisfy((speed) => speed > 0.5 && speed < 400);
});

test.each(['', '--no-pool'])('events keep streams in order %s', async (options) => {
  const rows = rowsOfKind(await passing(`event-stress --devices 0 --iters 5000 ${options}`), 'event-stress');
  expect(rows.filter(({ checks, misordered, leaks }) => checks === 0 || misordered > 0 || leaks > 0)).toEqual([]);
});

test.each(['all -b 1004 -e 1M -f 31 --uneven', 'all -e 8K --in-place', 'allreduce -b 8 -e 40K -f 71 -d all -o all'])(
  'bench %s gives right data',
  async (options) => expectRightAndTimed(rowsOfKind(await passing(`bench ${options} -n 2 -w 1`), 'collective')),
);

test('the profiler starts and stops', async () => {
  const { code } = await runCli(['profile', '--dir', join(temporaryFolder(), 'profile')]);
  expect(code).toBe(0);
});

test('check passes at its standard level, and against its own baseline', async () => {
  const baseline = join(temporaryFolder(), 'baseline.json');
  await passing(`check --level standard --output ${baseline}`);
  const report = await passing(`check --only host-bandwidth --baseline ${baseline} --max-regression 25%`);
  expect(rowsOfKind(report, 'comparison').some(({ verdict }) => verdict === 'same')).toBe(true);
});

describe("what the vendor's documents and source leave open", () => {
  const FEW_CALLS = '-n 2 -w 1';

  async function deviceCount() {
    return rowsOfKind(await passing('devices'), 'device').length;
  }

  test('copies and fills take odd sizes at odd addresses', async () => {
    const options = '--direction h2d,d2h,d2d --host-memory all --offset 1 -b 1 -e 3M -f 127';
    expectRightAndTimed(rowsOfKind(await passing(`bench copy --devices 0 ${options} ${FEW_CALLS}`), 'copy'));
  });

  test.for(['--all-pairs', '--bidirectional', '--synchronous'])(
    'peer access can be given and taken back, and the sender can make the copy, with %s',
    async (options, { skip }) => {
      skip((await deviceCount()) < 2, 'it takes two devices');
      const report = await passing(`bench copy --devices 0,1 --direction p2p -b 1M -e 1M ${options}`);
      const rows = rowsOfKind(report, 'copy');
      skip(rows.length === 0, 'these devices have no peer access');
      expectRightAndTimed(rows);
    },
  );

  test.for([1, 2])(
    'every collective runs on %i of the devices, as in the search for a fault',
    async (ranks, { skip }) => {
      skip((await deviceCount()) < ranks, 'it takes two devices');
      expectRightAndTimed(rowsOfKind(await passing(`bench all --ranks ${ranks} -e 8K ${FEW_CALLS}`), 'collective'));
    },
  );

  test('a stream that is held takes a whole round of collectives, also past the sizes of the AIV mode', async () => {
    const env = { HCCL_OP_EXPANSION_MODE: 'AIV' };
    const report = await passing('bench allreduce -t 1 -b 8K -e 2M -f 256 -n 100', { env });
    expectRightAndTimed(rowsOfKind(report, 'collective'));
  });

  test('after peer copies, one process can make and destroy a communicator for each collective', () =>
    passing(`check --only peer-bandwidth,${COLLECTIVE_NAMES.join(',')}`));

  test('the devices serve again after their ranks were killed among collectives', async () => {
    const { child, output, ended } = startCli('bench allreduce -b 1M -e 1M --duration 10m --debug');
    let hasEnded = false;
    ended.then(() => {
      hasEnded = true;
    });
    try {
      const isUnderWay = () => output.stderr.includes('aclrtEventElapsedTime');
      await expect.poll(() => hasEnded || isUnderWay(), { timeout: 300_000 }).toBe(true);
    } finally {
      child.kill('SIGKILL');
    }
    expect((await ended).signal).toBe('SIGKILL');
    await passing('check --wait 2m');
  });
});
