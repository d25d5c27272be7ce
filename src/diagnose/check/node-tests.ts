import type { NodeInventory } from '../../bench/inventory/types.ts';
import { forEach } from '../../jobs/devices.ts';
import { placeKey } from '../../jobs/session.ts';
import { coreTasks } from '../../jobs/task-reference.ts';
import { itemAt } from '../../report/collections.ts';
import { errorFinding, type Finding } from '../../report/findings.ts';
import { formatIdList } from '../../report/id-lists.ts';
import type { DeviceRow } from '../../report/rows/device.ts';
import { formatBytes, GIB, plural } from '../../report/units.ts';
import type { MemoryInfo } from '../../runtime/backend.ts';
import { examine } from '../doctor/examine.ts';
import { asVersionMismatch } from '../doctor/rules/runtime.ts';
import { healthFindings, missingDeviceFindings } from '../health.ts';
import { covers, type FreeMemoryFloor, type Gate } from './gate.ts';
import { type CheckTest, errorsIn, notApplicable, type TestResult } from './test.ts';

/** Room for a communicator's own buffers and for ours. */
const DEFAULT_FLOOR: FreeMemoryFloor = { bytes: GIB };
const ECC_FINDINGS = ['ecc-errors', 'worn-memory', 'isolated-pages'];

export const environmentTest: CheckTest = {
  name: 'environment',
  level: 'quick',
  run: async ({ session, options }) => ({ findings: await examine(session, options.examination) }),
};

function countFindings(inventory: NodeInventory, expected: number | undefined): Finding[] {
  const { node, visibleCount } = inventory;
  if (expected === undefined || visibleCount <= expected) return missingDeviceFindings(inventory, expected ?? 1);
  const message = `node ${node} shows ${plural(visibleCount, 'device')} where ${expected} were expected`;
  const advice = 'Check which devices this container was given; on an A3 each card counts as two.';
  return [errorFinding('environment', 'too-many-devices', message, advice)];
}

export const deviceCountTest: CheckTest = {
  name: 'device-count',
  level: 'quick',
  async run(gate) {
    const { session, options } = gate;
    const counted = await Promise.all(
      (await gate.inventories()).map(async (inventory) => {
        // The runtime's count is the one that a job gets. The driver's stands in when the runtime does not start.
        const runtime = await session.startedRuntime(inventory.node);
        return runtime || inventory.physicalIds
          ? { ...inventory, visibleCount: runtime?.deviceCount ?? inventory.visibleCount }
          : undefined;
      }),
    );
    const inventories = counted.filter((inventory) => inventory !== undefined);
    if (inventories.length < counted.length)
      return { skipped: 'blocked', reason: 'neither runtime nor driver answers' };
    const counts = [...new Set(inventories.map(({ visibleCount }) => visibleCount))].join(' or ');
    const findings = inventories.flatMap((inventory) => countFindings(inventory, options.expectDevices));
    return { findings, detail: `${counts} visible${inventories.length > 1 ? ' on each node' : ''}` };
  },
};

/** Judges one of the driver's readings. A device whose reading is missing has not passed. */
async function sensorTest(gate: Gate, reading: 'health' | 'ecc', chosen: number[] | undefined): Promise<TestResult> {
  const runtime = await gate.session.startedRuntime(0);
  if (runtime && !runtime.capabilities.driverSensors) return notApplicable(`${runtime.backend} has no such sensors`);
  const inventories = await gate.inventories();
  const rows: DeviceRow[] = inventories.flatMap(({ devices }) =>
    devices.filter(({ device }) => chosen?.includes(device) ?? true),
  );
  const judged = healthFindings(rows).filter(({ id }) => ECC_FINDINGS.includes(id) === (reading === 'ecc'));
  const findings = reading === 'health' ? [...inventories.flatMap(({ failures }) => failures), ...judged] : judged;
  const unread = rows.find((row) => row[reading] === null);
  const reason =
    inventories.find(({ dcmiFailure }) => dcmiFailure)?.dcmiFailure?.message ??
    (unread && `device ${unread.device}: ${unread.unreadable[reading]}`) ??
    (rows.length === 0 ? 'the driver lists no device' : undefined);
  const shown = reading === 'health' ? rows : [];
  if (reason !== undefined) {
    // The driver also refuses to read a device that someone else holds, and that is no fault of the image.
    const busy = errorsIn(gate.report.findings).filter(({ status }) => status === 'busy');
    const isHeld = (row: DeviceRow): boolean =>
      busy.some(({ suspects }) => suspects.length === 0 || suspects.some((suspect) => covers(suspect, row)));
    const explained = busy.length > 0 && rows.every((row) => row[reading] !== null || isHeld(row));
    return { skipped: explained ? 'blocked' : 'unavailable', reason, findings, rows: shown };
  }
  return { findings, rows: shown, detail: reading === 'health' ? 'no serious alarm' : 'no multi-bit error' };
}

export const healthTest: CheckTest = {
  name: 'health',
  level: 'quick',
  run: (gate) => sensorTest(gate, 'health', gate.options.examination.devices),
};

export const eccTest: CheckTest = {
  name: 'ecc',
  level: 'quick',
  run: (gate) => sensorTest(gate, 'ecc', gate.options.examination.devices),
};

export const openTest: CheckTest = {
  name: 'open',
  level: 'quick',
  async run(gate) {
    const { session, identities } = gate;
    gate.places = await gate.options.members();
    if (gate.working.length === 0) return { skipped: 'blocked', reason: 'no device is left to test' };
    const opened = await forEach(gate.working, (place) =>
      session.worker(place).run(coreTasks.openDevice, place.device),
    );
    for (const { item, value } of opened.succeeded) {
      if (!identities.has(placeKey(item))) identities.set(placeKey(item), { ...item, ...value });
    }
    // A process that was refused a device is not known to get it on a second try.
    for (const { item } of opened.failed) session.dismiss(item);
    const { deviceCount } = await session.runtime(0);
    const findings = opened.findings.map((failure) => {
      const nodes = [...new Set(failure.suspects.map(({ node }) => node))];
      const judged = asVersionMismatch(failure, deviceCount, itemAt(session.nodes, nodes[0] ?? 0).environment);
      if (judged === failure || session.nodes.length === 1) return judged;
      // It has no suspects now, so only its message can say where.
      return { ...judged, message: `node ${formatIdList(nodes)}: ${judged.message}` };
    });
    // The image is then to blame, but the devices are no more usable for that.
    gate.exclude(opened.findings.filter((failure) => !findings.includes(failure)));
    return { findings, detail: plural(opened.succeeded.length, 'device') };
  },
};

function describeFree({ freeBytes, totalBytes }: MemoryInfo): string {
  return `${formatBytes(freeBytes)} of ${formatBytes(totalBytes)} (${Math.floor((100 * freeBytes) / totalBytes)}%)`;
}

export const freeMemoryTest: CheckTest = {
  name: 'free-memory',
  level: 'quick',
  needsDevices: true,
  async run({ session, working, options }) {
    const read = await forEach(working, (place) => session.worker(place).run(coreTasks.memoryInfo, place.device));
    const known = read.succeeded.flatMap(({ item, value }) => (value ? [{ place: item, ...value }] : []));
    const [least] = known.toSorted((a, b) => a.freeBytes - b.freeBytes);
    if (!least) {
      const reason = 'the runtime does not say how much memory is free';
      return { skipped: options.minFree ? 'unavailable' : 'not-applicable', reason, findings: read.findings };
    }
    const floor = options.minFree ?? DEFAULT_FLOOR;
    const neededOf = (totalBytes: number): number =>
      'percent' in floor
        ? (totalBytes * floor.percent) / 100
        : Math.min(floor.bytes, options.minFree ? floor.bytes : totalBytes / 2);
    const wanted = 'percent' in floor ? `${floor.percent}%` : formatBytes(floor.bytes);
    const findings = known
      .filter(({ freeBytes, totalBytes }) => freeBytes < neededOf(totalBytes))
      .map(({ place, ...memory }) => {
        const message = `device ${place.device} has ${describeFree(memory)} free, and ${wanted} is needed`;
        if (neededOf(memory.totalBytes) > memory.totalBytes) {
          return errorFinding('usage', 'bad-usage', message, 'Lower --min-free: no waiting can free that much.');
        }
        const advice = 'Another process holds it. Add --wait 60s, or see who it is with ascend-rt memstat.';
        return errorFinding('busy', 'memory-held', message, advice, [place]);
      });
    return { findings: [...read.findings, ...findings], detail: `at least ${describeFree(least)}` };
  },
};
