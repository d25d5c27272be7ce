import type { OpenedDevice } from '../../bench/tasks/core.ts';
import { forEach } from '../../jobs/devices.ts';
import { readInventory } from '../../jobs/inventory.ts';
import type { Place } from '../../jobs/protocol.ts';
import type { Session } from '../../jobs/session.ts';
import { type DeviceIdentity, identifySuspects } from '../../jobs/suspects.ts';
import { coreTasks } from '../../jobs/task-reference.ts';
import type { DeviceRow } from '../../report/rows/device.ts';
import { plural } from '../../report/units.ts';
import type { Context } from './command.ts';

export interface OpenPlace {
  place: Place;
  facts: OpenedDevice;
}

/** What DCMI knows of the devices; nothing without it. It opens none. */
export function askDriver(session: Session, places: readonly Place[]): Promise<DeviceRow[]> {
  return readInventory(session, { devices: places.map(({ device }) => device), open: 'never' });
}

/**
 * Opens the devices at once, and returns those that opened. Each of the others becomes a finding. `inventory` gives
 * the physical ids that the runtime cannot: those of a device that did not open, and all of them before CANN 9.
 */
export async function openWorkingDevices(
  context: Context,
  session: Session,
  places: Place[],
  inventory: readonly DeviceIdentity[],
): Promise<OpenPlace[]> {
  const identities = [...inventory];
  context.afterCleanUp(() => identifySuspects(context.report.findings, identities));
  context.progress(`opening ${plural(places.length, 'device')}`);
  const { succeeded, findings } = await forEach(places, (place) =>
    session.worker(place).run(coreTasks.openDevice, place.device),
  );
  // Of two identities for one device the later counts, so the driver's stay last.
  identities.unshift(...succeeded.map(({ item, value }) => ({ ...item, ...value })));
  context.report.findings.push(...findings);
  return succeeded.map(({ item, value }) => ({ place: item, facts: value }));
}
