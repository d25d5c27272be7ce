import { describe, expect, test } from 'vitest';
import { rowsOfKind, runJson, temporaryFolder } from '../support/cli.ts';
import { buildPlugin, OPTIONAL_SLOTS } from '../support/plugin.ts';

async function runThrough(build, line) {
  return runJson(['--plugin', await buildPlugin(build), ...line.split(' ')], { cwd: temporaryFolder() });
}

describe.each([
  ['every slot', {}],
  ['only the required slots', { layout: '2.6', without: OPTIONAL_SLOTS }],
])('a plugin with %s', (_, build) => {
  test.each([
    ['devices', 'device'],
    ['memstat --test 4M', 'memory-test'],
    ['bench copy -e 8K -n 7', 'copy'],
    ['event-stress', 'event-stress'],
    ['check', 'test'],
    ['profile', 'host-call'],
  ])('runs %s', async (line, kind) => {
    const { code, errors, report } = await runThrough(build, `--devices 0,1 ${line}`);
    expect({ code, errors }).toEqual({ code: 0, errors: [] });
    expect(rowsOfKind(report, kind).length).toBeGreaterThan(0);
    expect(report.results.filter(({ clock }) => clock === 'device')).toEqual([]);
  });
});

test("profile traces a plugin's calls under their slots' names", async () => {
  const { code, report } = await runThrough({}, '--devices 0,1 profile');
  expect(code).toBe(0);
  expect(rowsOfKind(report, 'host-call').map(({ name }) => name)).toContain('xccl_all_reduce');
});

test('without group or all-to-all slots, rings and all-to-alls of waiting sends still finish', async () => {
  const { code, report } = await runThrough({ without: /^xccl_(all_to_all|group_)/ }, 'bench all -b 1M -e 1M -n 2');
  const measured = rowsOfKind(report, 'collective').filter(({ wrongElements }) => wrongElements === 0);
  expect(code).toBe(0);
  expect(measured.map(({ collective }) => collective)).toEqual(expect.arrayContaining(['alltoallv', 'sendrecv']));
});

test('event-stress catches streams that do not wait', async () => {
  const { code } = await runThrough({ faults: ['streams-do-not-wait'] }, 'event-stress --devices 0');
  expect(code).toBe(1);
});

test('without host memory, pinned copies are skipped and pageable ones measured, but not held to a floor', async () => {
  const [build, line] = [{ without: /^host_memory/ }, 'bench copy --devices 0 --direction h2d -e 8K -n 7'];
  const { report } = await runThrough(build, line);
  expect(rowsOfKind(report, 'copy')).toMatchObject([{ hostMemory: 'pageable' }]);
  expect(rowsOfKind(report, 'test')).toMatchObject([{ name: 'pinned copies', outcome: 'not-applicable' }]);
  expect(rowsOfKind((await runThrough(build, `${line} --bidirectional`)).report, 'copy')).toEqual([]);
  expect((await runThrough(build, `${line} --min-h2d 1`)).code).toBe(3);
});
