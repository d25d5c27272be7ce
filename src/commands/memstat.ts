import type { MemoryTestSize } from '../bench/memory/pattern-test.ts';
import { chooseDevices } from '../jobs/devices.ts';
import {
  DEFAULT_MEMORY_TEST_BYTES,
  parseMemoryTestSize,
  probeMemory,
  readMemory,
  testMemory,
  unknownMemory,
} from '../jobs/memory.ts';
import type { Place } from '../jobs/protocol.ts';
import type { Session } from '../jobs/session.ts';
import { usageError } from '../report/errors.ts';
import type { Finding } from '../report/findings.ts';
import type { DeviceRow } from '../report/rows/device.ts';
import type { MemoryTestRow } from '../report/rows/memory.ts';
import { formatBytes, MIB, plural } from '../report/units.ts';
import type { CommandDefinition, Context } from './shared/command.ts';
import { onEach } from './shared/each-device.ts';
import { flag } from './shared/flags.ts';
import { askDriver, openWorkingDevices } from './shared/open-devices.ts';
import { openSession } from './shared/session.ts';
import { addWatchFlag, onceOrWatch, refuseUnwatchableFormat, type WatchFlags } from './shared/watch.ts';

interface MemstatFlags extends WatchFlags {
  probe?: boolean;
  test?: MemoryTestSize;
}

/** Every chosen device gets a row. Returns those that answered. */
async function reportUse(
  context: Context,
  session: Session,
  { chosen, working }: { chosen: Place[]; working: Place[] },
  inventory: DeviceRow[],
): Promise<Place[]> {
  const succeeded = await onEach(context, working, (place) => readMemory(session, place));
  for (const place of chosen) {
    const row = succeeded.find(({ item }) => item === place)?.value ?? unknownMemory(place);
    const processes = inventory.find(({ device }) => device === place.device)?.processes ?? null;
    context.report.results.push({ ...row, processes });
  }
  return succeeded.map(({ item }) => item);
}

/** Once, or with `--watch` for ever. Returns the devices that answered. */
async function showUse(context: Context, session: Session, chosen: Place[], flags: WatchFlags): Promise<Place[]> {
  const { report } = context;
  // Before any device is opened, so that our own workers are not among the holders.
  const firstInventory = await askDriver(session, chosen);
  let working = (await openWorkingDevices(context, session, chosen, firstInventory)).map(({ place }) => place);
  let standing: Finding[] | undefined;
  await onceOrWatch(context, flags, async () => {
    const inventory = standing ? await askDriver(session, chosen) : firstInventory;
    // A device that failed is not asked again, so each snapshot repeats why.
    report.findings.push(...(standing ?? []));
    working = await reportUse(context, session, { chosen, working }, inventory);
    standing = [...report.findings];
  });
  return working;
}

async function reportProbe(context: Context, session: Session, places: Place[]): Promise<Place[]> {
  context.progress(`probing ${plural(places.length, 'device')}`);
  const succeeded = await onEach(context, places, (place) => probeMemory(session, place));
  context.report.results.push(...succeeded.flatMap(({ value }) => value));
  return succeeded.map(({ item }) => item);
}

async function reportTest(context: Context, session: Session, places: Place[], size: MemoryTestSize): Promise<void> {
  const { report } = context;
  const rows: MemoryTestRow[] = [];
  // Deferred, so that the devices that are done are reported also when the run is stopped.
  context.defer(() => void report.results.push(...rows.sort((a, b) => a.device - b.device)));
  context.progress(`testing ${size === 'all' ? 'all free memory' : formatBytes(size)} on each device`);
  await onEach(context, places, async (place) => {
    const tested = await testMemory(session, place, size);
    rows.push(...tested.rows);
    report.findings.push(...tested.findings);
  });
}

export const command: CommandDefinition<MemstatFlags> = {
  uses: 'devices',
  configure(declared) {
    const test = flag(
      '--test [size|all]',
      'write patterns to that much memory and read them back',
      parseMemoryTestSize,
    );
    declared
      .description("Show each device's memory and who holds it; probe its allocator; test its bits.")
      .option('--probe', 'find the largest block, and what allocations cost in memory and time')
      .addOption(test.preset(`${DEFAULT_MEMORY_TEST_BYTES / MIB}M`));
    addWatchFlag(declared);
  },
  examples: (name) => [
    name,
    `${name} --watch 5s`,
    `${name} --devices 0 --probe`,
    `${name} --test all`,
    `${name} --test --sim --fault stuck-bit:device=3`,
  ],
  async run(context, flags) {
    refuseUnwatchableFormat(context, flags);
    if (flags.watch !== undefined && (flags.probe || flags.test)) {
      throw usageError('--watch only looks, but --probe and --test take memory', 'Run them separately.');
    }
    const session = await openSession(context);
    const chosen = await chooseDevices(session, 0, context.global.devices);
    let working = await showUse(context, session, chosen, flags);
    if (flags.probe) working = await reportProbe(context, session, working);
    if (flags.test) await reportTest(context, session, working, flags.test);
  },
};
