import type { OpenedDevice } from '../../bench/tasks/core.ts';
import { forEach } from '../../jobs/devices.ts';
import type { Place } from '../../jobs/protocol.ts';
import type { Session } from '../../jobs/session.ts';
import { type DeviceIdentity, identifySuspects } from '../../jobs/suspects.ts';
import { coreTasks } from '../../jobs/task-reference.ts';
import { plural } from '../../report/units.ts';
import type { Context } from './command.ts';

export interface OpenPlace {
  place: Place;
  facts: OpenedDevice;
}

/** Opens the devices at once, and returns those that opened. Each of the others becomes a finding. */
export async function openWorkingDevices(context: Context, session: Session, places: Place[]): Promise<OpenPlace[]> {
  const identities: DeviceIdentity[] = [];
  context.afterCleanUp(() => identifySuspects(context.report.findings, identities));
  context.progress(`opening ${plural(places.length, 'device')}`);
  const { succeeded, findings } = await forEach(places, (place) =>
    session.worker(place).run(coreTasks.openDevice, place.device),
  );
  identities.push(...succeeded.map(({ item, value }) => ({ ...item, ...value })));
  context.report.findings.push(...findings);
  return succeeded.map(({ item, value }) => ({ place: item, facts: value }));
}
