import { describe, expect, test } from 'vitest';
import { rowsOfKind, runCli, runJson } from '../support/cli.ts';

async function stress(flags) {
  const run = await runJson(`event-stress --sim ${flags}`);
  return { ...run, runs: rowsOfKind(run.report, 'event-stress') };
}

describe('event-stress', () => {
  test('runs one graph pooled and unpooled, with latencies for each call and no leak', async () => {
    const { code, runs, report } = await stress('--devices 0 --iters 2000 --seed 1 --fast-launch --fast-sync');
    const [pooled, unpooled] = runs;
    expect(code).toBe(0);
    expect(runs).toMatchObject([true, false].map((is) => ({ pooled: is, operations: 2000, misordered: 0, leaks: 0 })));
    expect(pooled.checks).toBeGreaterThan(500);
    expect(unpooled).toMatchObject({ checks: pooled.checks, reusePercent: 0 });
    expect(pooled.reusePercent).toBeGreaterThan(90);
    expect(rowsOfKind(report, 'event-latency').map(({ call }) => call)).toEqual(
      Array(2).fill(['create', 'record', 'wait', 'query', 'synchronize']).flat(),
    );
  });

  test('runs for a duration, on many streams of a 310P with CANN 8.1', async () => {
    const { code, runs } = await stress(
      '--machine 310p --sim-cann 8.1 --devices 0 --streams 400 --duration 400ms --no-pool',
    );
    expect([code, runs.length]).toEqual([0, 1]);
    expect(runs[0].durationMs).toBeGreaterThanOrEqual(400);
    expect(runs[0].peakLiveEvents).toBeLessThan(1023);
  });

  test('fails on waits that do not wait, blames no device, and prints a line that repeats it', async () => {
    const { code, errors } = await stress('--devices 0,1 --fault early-event');
    expect(code).toBe(1);
    expect(errors).toMatchObject([{ id: 'event-order', suspects: [] }]);
    const [, line] = /ascend-rt (event-stress .*--seed \d+.*)/.exec(errors[0].advice);
    const again = await runCli(`${line} --sim --fault early-event`);
    expect([again.code, again.stdout]).toEqual([1, expect.stringContaining('out of order')]);
  });

  test('names a device that alone loses its order, and tells damaged data from that', async () => {
    const { code, errors } = await stress(
      '--devices 0-2 -n 500 --seed 1 --fault early-event:device=1 --fault corrupt:device=2',
    );
    expect(code).toBe(1);
    expect(errors).toMatchObject([
      { id: 'event-order', suspects: [{ device: 1 }] },
      { id: 'wrong-data', suspects: [{ device: 2 }] },
    ]);
  });

  test('with --blocking no wait is needed, so one that does nothing goes unnoticed', async () => {
    expect((await stress('--devices 0 -n 500 --seed 1 --blocking --fault early-event')).code).toBe(0);
  });

  test('a run that passes its deadline is busy, not interrupted', async () => {
    const { code, errors } = await stress('--devices 0 --duration 1h --deadline 2s');
    expect([code, errors.map(({ id }) => id)]).toEqual([4, ['deadline-passed']]);
  });

  test('finds how many streams and events can be had', async () => {
    const { code, report } = await stress('--machine 310p --devices 0 --limits');
    expect(code).toBe(0);
    expect(rowsOfKind(report, 'limit')).toMatchObject([
      { resource: 'streams', obtained: 1023, documented: 1024, refusal: expect.stringContaining('207008') },
      { resource: 'events', obtained: 1023, documented: 1023, refusal: expect.stringContaining('207007') },
    ]);
  });

  test.each(['--iters 5 --duration 1s', '--limits --seed 0', '--machine 310p --streams 600'])(
    'refuses %s',
    async (flags) => {
      expect((await stress(flags)).code).toBe(2);
    },
  );
});

test.each([1, 2, 3])('a wait that does nothing fails the unpooled run too, with seed %i', async (seed) => {
  const { errors } = await stress(`--devices 0 --no-pool -n 2000 --seed ${seed} --fault early-event`);
  expect(errors).toMatchObject([{ id: 'event-order' }]);
});

test('a failed call prints the seed too', async () => {
  const { errors } = await stress('--devices 0 --fast-sync --fault error:call=aclrtRecordEvent,after=50');
  expect(errors[0].advice).toMatch(/event-stress --devices 0 --seed \d+ .*--fast-sync/);
});
