import { describe, expect, test } from 'vitest';
import { Sampler } from '../../src/bench/sampling.ts';
import { fitSweep } from '../../src/diagnose/sweep-fit.ts';
import { samplingWarnings } from '../../src/jobs/collectives/sweep-findings.ts';
import { summarize } from '../../src/report/statistics.ts';

/** Runs a sampler on made-up times, with each round taking `roundMs` of the host's. */
function drive(bytes, plan, timeOf, roundMs = 1) {
  const sampler = new Sampler(bytes, plan);
  let calls = 0;
  for (let elapsedMs = 0; ; elapsedMs += roundMs) {
    const round = sampler.nextRound(elapsedMs);
    if (!Array.isArray(round)) return { stoppedBy: round, samples: sampler.samplesUs, calls };
    const taken = sampler.samplesUs.length;
    sampler.add(
      round,
      round.map((batch, index) => batch * timeOf(taken + index)),
    );
    calls += round.reduce((a, b) => a + b);
  }
}

describe('sampling', () => {
  test('takes seven samples when they agree', () => {
    expect(drive(8192, {}, () => 50)).toMatchObject({ stoppedBy: 'steady', samples: Array(7).fill(50) });
  });

  test('goes on while the median is unsure', () => {
    const { stoppedBy, samples } = drive(8192, {}, (index) => 100 + ((index * 7) % 11) - 5);
    expect(stoppedBy).toBe('steady');
    expect(samples.length).toBeGreaterThan(14);
  });

  test('gives up at its budget, but not before seven samples', () => {
    const { stoppedBy, samples } = drive(8192, {}, (index) => 10 + 10 * index, 5000);
    expect([stoppedBy, samples.length]).toEqual(['budget', 7]);
  });

  test.each([1, 6, 20, 12_345])('makes exactly the %i calls asked for', (calls) => {
    expect(drive(8192, { calls }, () => 5)).toMatchObject({ stoppedBy: 'count', calls });
  });

  test('soaks for its duration however steady the times are', () => {
    const { stoppedBy, samples } = drive(8192, { durationMs: 100 }, () => 5, 10);
    expect([stoppedBy, samples.length]).toEqual(['duration', 70]);
  });
});

const sweep = { collective: 'allreduce', dataType: 'fp32', op: 'sum', ranks: 8, nodes: 1, inPlace: false };

describe('warnings about samples', () => {
  const warningsFor = (samplesUs, stoppedBy = 'steady') =>
    samplingWarnings([{ samplesUs, row: { ...sweep, bytes: 8192, timeUs: summarize(samplesUs), stoppedBy } }]);

  test('an ordinary spike raises none', () => {
    expect(warningsFor([100, 100, 116, 100, 100, 100, 100])).toEqual([]);
  });

  test('a slow first sample asks for more warm-up', () => {
    expect(warningsFor([900, 100, 101, 100, 99, 100, 100])).toMatchObject([
      { id: 'outliers', advice: expect.stringContaining('-w') },
    ]);
  });

  test('running out of time is said', () => {
    expect(warningsFor([100, 120, 80], 'budget')).toMatchObject([{ id: 'unsteady', severity: 'warning' }]);
  });
});

describe('the fit under a sweep', () => {
  const rowsUpTo = (powers) =>
    Array.from({ length: powers }, (_, power) => 1024 * 2 ** power).map((bytes) => ({
      ...sweep,
      bytes,
      timeUs: { median: 40 + bytes / 50_000 },
    }));

  test('recovers latency and bandwidth', () => {
    const { latencyUs, peakAlgBwGBps, peakBusBwGBps } = fitSweep(rowsUpTo(16));
    expect([latencyUs, peakAlgBwGBps, peakBusBwGBps]).toEqual([40, 50, 87.5].map((value) => expect.closeTo(value)));
  });

  test('claims no bandwidth from sizes that show only latency', () => {
    expect(fitSweep(rowsUpTo(4)).peakAlgBwGBps).toBeNull();
  });
});
