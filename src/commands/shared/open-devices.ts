import type { OpenedDevice } from '../../bench/tasks/core.ts';
import { visibleDevicesFindings } from '../../diagnose/doctor/rules/visible-devices.ts';
import { VISIBLE_DEVICES_VARIABLE } from '../../install/visible-devices.ts';
import { readInventory } from '../../jobs/inventory.ts';
import type { Place } from '../../jobs/protocol.ts';
import { placeKey, type Session } from '../../jobs/session.ts';
import { type DeviceIdentity, identifySuspects } from '../../jobs/suspects.ts';
import { coreTasks } from '../../jobs/task-reference.ts';
import { asWarning, type Finding } from '../../report/findings.ts';
import { range } from '../../report/id-lists.ts';
import type { DeviceRow } from '../../report/rows/device.ts';
import { plural } from '../../report/units.ts';
import type { Context } from './command.ts';
import { onEach } from './each-device.ts';

const MORE_THAN_ANY_NODE_HAS = 1024;

export interface OpenPlace {
  place: Place;
  facts: OpenedDevice;
}

export function identitiesOf(opened: readonly OpenPlace[]): DeviceIdentity[] {
  return opened.map(({ place, facts }) => ({ ...place, ...facts }));
}

/** With `0-7` the runtime sees one device and says nothing, so a run would pass on less than was meant. */
function cutShortWarnings({ nodes }: Session): Finding[] {
  const lists = new Set(nodes.flatMap(({ environment }) => environment.settings[VISIBLE_DEVICES_VARIABLE] ?? []));
  return [...lists].flatMap((list) => visibleDevicesFindings(list, range(MORE_THAN_ANY_NODE_HAS))).map(asWarning);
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
  if (context.global.plugin === undefined) context.report.findings.push(...cutShortWarnings(session));
  context.progress(`opening ${plural(places.length, 'device')}`);
  const succeeded = await onEach(context, places, (place) =>
    session.worker(place).run(coreTasks.openDevice, place.device),
  );
  const opened = succeeded.map(({ item: place, value }) => {
    const known = inventory.find((identity) => placeKey(identity) === placeKey(place));
    const physicalId = value.physicalId ?? known?.physicalId ?? null;
    return { place, facts: { ...value, physicalId, pciBusId: value.pciBusId ?? known?.pciBusId ?? null } };
  });
  identities.push(...identitiesOf(opened));
  return opened;
}
