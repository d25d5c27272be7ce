import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compareReports } from '../../src/diagnose/compare.ts';
import { importRuns } from '../../src/diagnose/import.ts';
import { parseBenchmarkLog } from '../../src/formats/benchmark-log.ts';
import { statusOf } from '../../src/report/findings.ts';
import { range } from '../../src/report/id-lists.ts';
import { median } from '../../src/report/statistics.ts';
import { runJson } from '../support/cli.ts';
import { hcclTestLog, reportOf } from '../support/reports.ts';
import { samplePath } from '../support/samples.ts';

// docs/compare.md gives the figures of STUDY_SEEDS=100.
const SIMULATED_SEEDS = Number(process.env.STUDY_SEEDS ?? 8);
const IMPORTED_SEEDS = 100;
const SLOWDOWN = 1.15;
const SIZES = 14;
/** Three real repeats of one run lie within 2.7% of each other. */
const RUN_OFFSET = 0.0135;

/** Each trial is a baseline, a healthy run and a slowed one. */
function tally(name, trials) {
  const alarms = (index) =>
    trials.filter((runs) => statusOf(compareReports(runs[0], runs[index]).findings) !== 'pass').length;
  const [falseAlarms, caught] = [alarms(1), alarms(2)];
  console.log(`${name}: ${falseAlarms} false alarms and ${caught} caught in ${trials.length} trials`);
  expect(falseAlarms).toBeLessThanOrEqual(Math.floor(trials.length / 100));
  expect(caught).toBeGreaterThanOrEqual(0.95 * trials.length);
}

async function simulatedSweep(seed, fault = '') {
  const { report } = await runJson(
    `bench allreduce --sim --ranks 2 -b 32 -e 256K --fault jitter:percent=3,seed=${seed} ${fault}`,
  );
  expect(report.results.filter(({ kind }) => kind === 'collective')).toHaveLength(SIZES);
  return report;
}

test(
  'on a jittery simulator, a healthy sweep passes and one slowed by 15% is caught',
  async () => {
    const trials = [];
    for (const trial of range(SIMULATED_SEEDS)) {
      const slowed = await simulatedSweep(3 * trial + 3, `--fault slow-link:device=0,peer=1,factor=${SLOWDOWN}`);
      trials.push([await simulatedSweep(3 * trial + 1), await simulatedSweep(3 * trial + 2), slowed]);
    }
    tally('simulated', trials);
  },
  SIMULATED_SEEDS * 60_000,
);

function realNoise() {
  const log = readFileSync(samplePath('hccl-test/allgather-910b3-same-size-repeated.txt'), 'utf8');
  const times = parseBenchmarkLog(log).runs[0].readings.map(({ timeUs }) => timeUs);
  return times.map((time) => time / median(times));
}

function importedSweep({ offset, draws }, noise, slowdown) {
  const rows = draws.map((draw, index) => {
    const bytes = 8192 << index;
    return [bytes, (5 + bytes / 70_000) * noise[draw] * (1 + (offset / 100) * RUN_OFFSET) * slowdown];
  });
  return reportOf(importRuns(parseBenchmarkLog(hcclTestLog(rows)), 'log', { collective: 'allgather', ranks: 8 }).rows);
}

test('with the noise of a real log, a healthy imported sweep passes and one slowed by 15% is caught', () => {
  const noise = realNoise();
  const draws = fc.array(fc.nat(noise.length - 1), { minLength: SIZES, maxLength: SIZES });
  const run = fc.record({ offset: fc.integer({ min: -100, max: 100 }), draws });
  const trials = fc.sample(fc.tuple(run, run, run), { seed: 1, numRuns: IMPORTED_SEEDS, unbiased: true });
  const slowdowns = [1, 1, SLOWDOWN];
  tally(
    'imported',
    trials.map((runs) => runs.map((each, index) => importedSweep(each, noise, slowdowns[index]))),
  );
});
