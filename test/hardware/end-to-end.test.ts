// No --sim here: these run on whatever runtime the machine has. The devices must be idle.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { rowsOfKind, runCli, runJson, temporaryFolder } from '../support/cli.ts';

async function passing(command) {
  const { code, report, errors } = await runJson(command);
  expect({ code, errors }).toEqual({ code: 0, errors: [] });
  return report;
}

function expectRightAndTimed(rows) {
  expect(rows.length).toBeGreaterThan(0);
  expect(rows.filter(({ wrongElements, timeUs }) => wrongElements !== 0 || !(timeUs.median > 0))).toEqual([]);
}

test('doctor finds nothing wrong', () => passing('doctor'));

test('the driver and the runtime agree about the devices', async () => {
  const devices = rowsOfKind(await passing('devices --topology'), 'device');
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
