// What `check --level deep` must conclude from each fault. FAULT_SWEEP=all tries every row on both machines.
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { runCheck } from '../support/check.ts';
import { temporaryFolder } from '../support/cli.ts';

const EVERYTHING = process.env.FAULT_SWEEP === 'all';
const DEEP = '--level deep --timeout 20s';

/** The faults, with D and E for two devices; the exit status; the suspects; whether CI runs the row. */
const TABLE = [
  ['corrupt:device=D', 1, ['D']],
  ['nan:device=D', 1, ['D']],
  ['corrupt:device=D,stage=input', 1, ['D']],
  ['nan:device=D,stage=input', 1, ['D']],
  ['error:device=D,call=HcclAllReduce,code=4', 1, ['D']],
  ['hang:device=D,call=HcclAllGather', 1, ['D']],
  ['crash:device=D,call=aclrtMemcpyAsync', 1, ['D']],
  ['stall:device=D', 1, ['D']],
  ['stuck-bit:device=D', 1, ['D']],
  ['ecc:device=D', 1, ['D']],
  ['missing:device=D', 1, ['physical D']],
  ['silent', 1, []],
  ['misroute', 1, [], 'sample'],
  ['early-event', 1, []],
  ['busy:device=D', 4, ['D']],
  ['held-memory:device=D,bytes=50G', 4, ['D']],
  ['slow-link:device=D,peer=E,factor=4', 5, ['D-E']],
  ['slow-host-link:device=D,factor=2', 5, ['D']],
  ['jitter:percent=3,seed=1 delay:call=aclrtSetDevice,ms=2000 chatter', 0, []],
  ['stuck-bit:device=D stall:device=E', 1, ['D', 'E'], 'sample'],
];

describe.each(
  EVERYTHING
    ? [
        ['a2', 8],
        ['a3', 16],
      ]
    : [['a2', 8]],
)('on %s', (machine, devices) => {
  const rows = TABLE.map((row, index) => [index, ...row]).filter(
    ([, faults, , , sample]) => (EVERYTHING || sample) && !(machine === 'a3' && faults.startsWith('slow-link')),
  );

  test.each(rows)('row %i, %s, exits %i with the suspects %j', async (index, faults, status, expected) => {
    const first = (3 * index) % (devices - 2);
    const fill = (text) => text.replace(/\bD\b/g, first).replace(/\bE\b/g, first + 2);
    const flags = fill(faults).replace(/^| /g, ' --fault ');
    const { code, suspects, errors } = await runCheck(
      `${DEEP} --machine ${machine} --expect-devices ${devices} --min-free 95% ${flags}`,
    );
    expect([code, suspects], JSON.stringify(errors)).toEqual([status, expected.map(fill).sort()]);
  });
});

test.each(['a3', '910a', '310p', '950'])('the uneven but healthy links of %s raise nothing', async (machine) => {
  const tests = EVERYTHING
    ? '--level deep'
    : '--only environment,health,ecc,copy,host-bandwidth,peer-bandwidth,allreduce';
  const { code, report } = await runCheck(`--machine ${machine} ${tests}`);
  expect([code, report.findings.filter(({ severity }) => severity !== 'info')]).toEqual([0, []]);
});

test('3% of jitter raises at most one false alarm, also against a baseline', { timeout: 3_600_000 }, async () => {
  const folder = temporaryFolder();
  const reportOf = (seed) => join(folder, `${seed}.json`);
  const failing = [];
  for (let seed = 0; seed <= (EVERYTHING ? 100 : 2); seed++) {
    const files = `--output ${reportOf(seed)} ${seed > 0 ? `--baseline ${reportOf(seed - 1)}` : ''}`;
    const { code } = await runCheck(`--level standard --devices 0-2 ${files} --fault jitter:percent=3,seed=${seed}`);
    if (code !== 0) failing.push(seed);
  }
  console.log(`seeds with a false alarm: [${failing}]`);
  expect(failing.length).toBeLessThanOrEqual(EVERYTHING ? 1 : 0);
});
