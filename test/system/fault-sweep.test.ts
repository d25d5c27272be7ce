// Fails, hangs and crashes each vendor call that each command makes. `npm run test:faults` tries them all.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseReport, runCli, runJson, startCli, temporaryFolder } from '../support/cli.ts';
import { eventually, processMarker } from '../support/processes.ts';

const EVERYTHING = process.env.FAULT_SWEEP === 'all';
const SAMPLE_PER_COMMAND = 4;
const AT_ONCE = 3;
const TIMEOUT = '--timeout 2s';
/** Generous, since it only has to tell a run that ended by itself from one that never would. */
const DEADLINE = '--deadline 60s';

const COMMANDS = [
  'devices --topology',
  'doctor',
  'memstat --probe --test 1M',
  'bench all -e 8K -n 1 -w 1 -t 1',
  'bench copy -b 4K -e 4K -n 1 --direction h2d,d2h,d2d,p2p --host-memory pinned,staged,pageable',
  'event-stress --iters 200',
  'check',
  'profile',
];

/** Without these a command still does its job, and says what it could not read. */
const DISPENSABLE =
  /^dcmi|^aclGet(DeviceCapability|RecentErrMsg)|^aclrtGet(SocName|PhyDevId)|PCIBusId|GetCommName|aclprofCreateConfig/;

function sampleOf(cases) {
  const pick = fc.shuffledSubarray(cases, { minLength: SAMPLE_PER_COMMAND, maxLength: SAMPLE_PER_COMMAND });
  return EVERYTHING ? cases : fc.sample(pick, { seed: 9, numRuns: 1 })[0];
}

/** A run in folders of its own, and a check that it left neither a process nor a file of its own behind. */
function isolated() {
  const [cwd, scratch, marker] = [temporaryFolder(), temporaryFolder(), processMarker()];
  const expectNothingLeft = async () => {
    await eventually(() => expect(marker.pids()).toEqual([]), 3000);
    expect([...readdirSync(scratch), ...readdirSync(cwd).filter((name) => name.endsWith('.tmp'))]).toEqual([]);
  };
  return {
    cwd,
    options: { cwd, env: { ...marker.env, TMPDIR: scratch, HCCL_OP_EXPANSION_MODE: 'AIV' } },
    expectNothingLeft,
  };
}

async function expectTrueEnding(command, { kind, call }) {
  const { options, expectNothingLeft } = isolated();
  const fault = `--fault ${kind}:call=${call}`;
  const { code, report, errors } = await runJson(
    `--sim --devices 0,1 ${TIMEOUT} ${DEADLINE} ${fault} ${command}`,
    options,
  );
  const allowed = kind === 'error' ? [1, 3, 4] : [1];
  if (DISPENSABLE.test(call)) allowed.push(0, 3);
  const ids = errors.map(({ id }) => id);
  expect.soft(allowed, `${command} ${fault}: ${JSON.stringify(errors)}`).toContain(code);
  expect.soft(ids, `${command} ${fault}`).not.toContain('deadline-passed');
  expect.soft(report.status === 'pass', `${command} ${fault}`).toBe(code === 0);
  await expectNothingLeft();
}

describe('a vendor call that fails, hangs or crashes', () => {
  test.each(COMMANDS)(
    'ends %s on time, with a true status and nothing left behind',
    { timeout: 3_600_000 },
    async (command) => {
      const healthy = await runCli(`--sim --devices 0,1 --debug ${command}`, isolated().options);
      expect(healthy.code, healthy.stdout).toBe(0);
      const calls = [...new Set(healthy.stderr.match(/(?<=^\[\d+\] )(acl|Hccl|dcmi)\w+(?=\()/gm))].sort();
      expect(calls.length).toBeGreaterThan(SAMPLE_PER_COMMAND);
      const pending = sampleOf(calls.flatMap((call) => ['error', 'hang', 'crash'].map((kind) => ({ kind, call }))));
      if (EVERYTHING) console.log(`${command}: ${pending.length} runs`);
      const work = async () => {
        for (let next = pending.pop(); next; next = pending.pop()) await expectTrueEnding(command, next);
      };
      await Promise.all(Array.from({ length: AT_ONCE }, work));
    },
  );
});

describe('a signal at a random moment', () => {
  const moments = fc.sample(fc.integer({ min: 0, max: 2000 }), { seed: 3, numRuns: EVERYTHING ? 20 : 3 });
  const cases = ['SIGINT', 'SIGTERM', 'SIGKILL'].flatMap((signal) => moments.map((delayMs) => [signal, delayMs]));

  test.each(cases)('%s after %i ms leaves nothing behind', async (signal, delayMs) => {
    const { cwd, options, expectNothingLeft } = isolated();
    const { child, ended } = startCli(
      `check --sim --level deep --devices 0-3 --json --output ${join(cwd, 'out.json')}`,
      options,
    );
    await sleep(delayMs);
    child.kill(signal);
    const run = await ended;
    // Until Node has started us, a signal has its default effect, which a shell reports as the same status.
    if (run.signal) expect(run).toMatchObject({ signal, stdout: '' });
    else expect([run.code, parseReport(run.stdout).status]).toEqual([signal === 'SIGINT' ? 130 : 143, 'interrupted']);
    await expectNothingLeft();
  });
});

test('four runs at once on one host, racing to compile the simulator, all pass', async () => {
  const env = { XDG_CACHE_HOME: temporaryFolder() };
  const runs = await Promise.all([0, 1, 2, 3].map(() => runJson('bench allreduce --sim --ranks 4 -e 1M', { env })));
  expect(runs.map(({ code }) => code)).toEqual([0, 0, 0, 0]);
});
