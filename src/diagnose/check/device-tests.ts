import { measureHostCopy, ONE_COPY } from '../../jobs/copies.ts';
import { forEach, type Outcomes } from '../../jobs/devices.ts';
import { stressEventsOnAll } from '../../jobs/events.ts';
import { mergeFindings } from '../../jobs/failure-findings.ts';
import type { Measured } from '../../jobs/measured.ts';
import { DEFAULT_MEMORY_TEST_BYTES, testMemory } from '../../jobs/memory.ts';
import { formatBytes, MIB, plural } from '../../report/units.ts';
import { type CheckTest, errorsIn } from './test.ts';

/** Odd, so that the tail of a copy is tested too. */
const COPY_BYTES = MIB + 13;
const STRESS = { seed: 1, operations: 500 };

function combined({ succeeded, findings }: Outcomes<unknown, Measured>): Measured {
  const measured = succeeded.map(({ value }) => value);
  const found = mergeFindings(measured.flatMap((one) => one.findings));
  return { rows: measured.flatMap(({ rows }) => rows), findings: [...findings, ...found] };
}

export const copyTest: CheckTest = {
  name: 'copy',
  level: 'quick',
  needsDevices: true,
  async run({ session, working }) {
    const copied = await forEach(working, async (place): Promise<Measured> => {
      for (const direction of ['h2d', 'd2h', 'd2d'] as const) {
        const { findings } = await measureHostCopy(session, place, { direction, bytes: COPY_BYTES, plan: ONE_COPY });
        if (errorsIn(findings).length > 0) return { rows: [], findings };
      }
      // One copy is no measurement, so its time is left out of the report and of any baseline.
      return { rows: [], findings: [] };
    });
    return { ...combined(copied), detail: `to, from and within ${plural(working.length, 'device')}` };
  },
};

export const eventOrderTest: CheckTest = {
  name: 'event-order',
  level: 'standard',
  needsDevices: true,
  async run({ session, working }) {
    const { findings } = await stressEventsOnAll(session, working, STRESS);
    return { findings, detail: `${plural(STRESS.operations, 'operation')} on each device` };
  },
};

export const memoryTest: CheckTest = {
  name: 'memory',
  level: 'deep',
  needsDevices: true,
  async run({ session, working, options: { memoryTest: size = DEFAULT_MEMORY_TEST_BYTES } }) {
    const tested = await forEach(working, (place) => testMemory(session, place, size));
    return { ...combined(tested), detail: `${size === 'all' ? 'all that is free' : formatBytes(size)} on each device` };
  },
};
