import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { runJson } from '../support/cli.ts';
import { savedFile } from '../support/reports.ts';
import { samplePath } from '../support/samples.ts';

const GATHER = '--collective allgather --ranks 8';
const time = (median) => ({ timeUs: { median } });
const about = (value) => expect.closeTo(value, 1);

/** Each file, its flags, its rows out of place, the last of them, and its findings but for assumed defaults. */
const READINGS = [
  [
    'hccl-test/allgather-910b3-90112-run1.txt',
    GATHER,
    1,
    { bytes: 90112, ...time(4.87), algBwGBps: about(18.498) },
    [],
  ],
  ['hccl-test/allgather-910b3-90112-run2.txt', GATHER, 1, { ...time(5), algBwGBps: about(18.015) }, []],
  ['hccl-test/allgather-910b3-90112-run3.txt', GATHER, 1, { ...time(4.95), algBwGBps: about(18.187) }, []],
  [
    'hccl-test/reducescatter-910b3-720896.txt',
    '--collective reduce_scatter --ranks 8 -d bfp16',
    1,
    { bytes: 720896, ...time(11.81), algBwGBps: about(61.02) },
    [],
  ],
  [
    'hccl-test/allgather-910b3-same-size-repeated.txt',
    GATHER,
    1,
    { timeUs: { samples: 40, min: 4.81, max: 5.68 } },
    [],
  ],
  [
    'hccl-test/alltoall-8rank-linear-steps.txt',
    '--collective alltoall --ranks 8',
    32,
    { bytes: 1048576, ...time(129.62), algBwGBps: about(8.089) },
    [],
  ],
  [
    'hccl-test/allreduce-8rank-manual-example.txt',
    '--collective allreduce --ranks 8',
    14,
    { bytes: 67108864, ...time(2630.2), algBwGBps: about(25.51) },
    ['gibibyte-column'],
  ],
  ['hccl-test/simulator-fixed-1000us.txt', '--collective reducescatter --ranks 2', 1, time(1000), ['simulator-log']],
  ['hccl-test/init-failed-retcode7.txt', '', 0, {}, ['logged-run-failed']],
  // Its 34 lines have 33 sizes: two are of 0 bytes.
  [
    'nccl-tests/allreduce-a100-8rank-old-format.txt',
    '',
    33,
    { ranks: 8, bytes: 2 ** 33, ...time(63896), algBwGBps: about(134.44), busBwGBps: about(235.26) },
    [],
  ],
  [
    'nccl-tests/allreduce-h100-16rank.txt',
    '',
    31,
    { ranks: 16, nodes: 2, ...time(47535), algBwGBps: about(180.71), busBwGBps: about(338.82) },
    [],
  ],
];

async function imported(path, flags) {
  const { code, report } = await runJson(['import', path, ...flags.split(' ').filter(Boolean)]);
  expect(code).toBe(0);
  return report;
}

test.each(READINGS)(
  '%s gets its known reading, with CRLF, a BOM or a prefix too',
  async (file, flags, count, last, findings) => {
    const report = await imported(samplePath(file), flags);
    const rows = report.results.filter(({ inPlace }) => !inPlace);
    expect(rows).toHaveLength(count);
    expect(rows.at(-1) ?? {}).toMatchObject(last);
    expect(report.findings.map(({ id }) => id).filter((id) => id !== 'parameters-assumed')).toEqual(findings);
    expect(report.simulated).toBe(file.includes('simulator'));

    const text = readFileSync(samplePath(file), 'utf8');
    for (const variant of [text.replaceAll('\n', '\r\n'), `\ufeff${text}`, text.replace(/^/gm, '[1,0]<stdout>:')]) {
      const { results, simulated, environment } = await imported(savedFile(variant, 'run.log'), flags);
      expect([results, simulated, environment]).toEqual([report.results, report.simulated, report.environment]);
    }
  },
);

test('real repeats of one run are the same as each other', async () => {
  const paths = [1, 2].map((run) => samplePath(`hccl-test/allgather-910b3-90112-run${run}.txt`));
  const reports = await Promise.all(paths.map((path) => imported(path, GATHER)));
  const { code, report } = await runJson(['compare', ...reports.map((each) => savedFile(each))]);
  expect([code, report.results]).toMatchObject([0, [{ verdict: 'same', changePercent: about(2.7) }]]);
});

test.each(['allreduce', 'alltoall', 'broadcast'])(
  'an imported %s row matches the measured one, at a size that rounds',
  async (collective) => {
    const { report: measured } = await runJson(`bench ${collective} --sim --ranks 2 -b 4104 -e 4104`);
    const baseline = await imported(
      savedFile('4104 | 500.00 | 0.00821 | success\n', 'run.log'),
      `--sim --collective ${collective} --ranks 2`,
    );
    const { report } = await runJson(['compare', savedFile(baseline), savedFile(measured), '--allow-other-method']);
    expect(report.results).toMatchObject([{ verdict: 'faster' }]);
  },
);
