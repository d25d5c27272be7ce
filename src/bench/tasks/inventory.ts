import { socFamily } from '../../catalog/socs.ts';
import { type Census, takeCensus } from '../../install/census.ts';
import type { Host } from '../../install/host.ts';
import { holdsAnyOf } from '../../install/library-path.ts';
import { VISIBLE_DEVICES_VARIABLE } from '../../install/visible-devices.ts';
import type { LinkType } from '../../report/rows/device.ts';
import {
  attempt,
  type Chip,
  codeOf,
  Dcmi,
  linkTypeOf,
  Unreadable,
  valueOrNull,
} from '../../runtime/ascend/dcmi/dcmi.ts';
import { callMonitor } from '../../runtime/call-monitor.ts';
import { readFromDriver, withBusReadings } from '../inventory/readings.ts';
import type { PartialReadings } from '../inventory/rows.ts';
import type { DcmiFailure } from '../inventory/types.ts';
import type { Workbench } from '../workbench.ts';

export interface NodeSurvey {
  census: Census;
  visibleList: string | null;
}

export interface ListedChip extends Chip {
  physicalId: number | null;
}

export type Listing = { simulated: boolean } & (
  | { chips: ListedChip[]; driverVersion: string | null }
  | { failure: DcmiFailure }
);

/** A plugin's devices have nothing to do with any /dev/davinciN. */
const NO_ASCEND_DEVICES: Census = { inContainer: false, nodeIds: [], someWithheld: false, busCount: null };

/** DCMI has no call to end it, so it lasts as long as the process. */
let loaded: Dcmi | undefined;

function startedDcmi({ settings: { source } }: Workbench): Dcmi {
  if (source.kind !== 'ascend') throw new Unreadable('a plugin has no management interface');
  const folders = source.install.driver?.libraryDirectories ?? [];
  if (!folders.some((folder) => holdsAnyOf(folder, ['libdcmi.so']))) {
    throw new Unreadable("the driver's libdcmi.so was not found");
  }
  loaded ??= new Dcmi(folders);
  loaded.start();
  return loaded;
}

function hostOf({ settings }: Workbench): Host {
  return { root: settings.root, env: process.env };
}

/** Loads no library, so it answers whatever state the driver is in. */
export function survey(workbench: Workbench): NodeSurvey {
  const isAscend = workbench.settings.source.kind === 'ascend';
  const census = isAscend ? takeCensus(hostOf(workbench)) : NO_ASCEND_DEVICES;
  return { census, visibleList: process.env[VISIBLE_DEVICES_VARIABLE] ?? null };
}

export function listChips(workbench: Workbench): Listing {
  const outcome = attempt(() => {
    const dcmi = startedDcmi(workbench);
    const chips = dcmi.chips().map((chip) => ({ ...chip, physicalId: valueOrNull(() => dcmi.physicalId(chip)) }));
    return { chips, driverVersion: valueOrNull(() => dcmi.driverVersion()) || null };
  });
  const simulated = loaded?.simulated ?? false;
  if ('value' in outcome) return { simulated, ...outcome.value };
  return { simulated, failure: { code: codeOf(outcome.error), message: outcome.error.message } };
}

export function readChip(workbench: Workbench, { device, chip }: { device: number; chip: Chip }): PartialReadings {
  const dcmi = startedDcmi(workbench);
  // So that a hang or crash in the driver names the device.
  callMonitor.device = device;
  const readings = readFromDriver(dcmi, chip);
  callMonitor.device = null;
  return withBusReadings(hostOf(workbench), readings);
}

export function readLinks(
  workbench: Workbench,
  { pairs, soc }: { pairs: [Chip, Chip][]; soc: string | null },
): (LinkType | null)[] {
  const dcmi = startedDcmi(workbench);
  return pairs.map(([from, to]) => valueOrNull(() => linkTypeOf(dcmi.linkCode(from, to), socFamily(soc))));
}

/** What any backend can tell, at the price of opening the device. */
export function readOpenedDevice(workbench: Workbench, id: number): PartialReadings {
  const device = workbench.device(id);
  const { name, cubeCores, physicalId, pciBusId } = device.properties();
  const values = {
    name,
    aiCores: cubeCores,
    physicalId,
    pciBusId: pciBusId?.toLowerCase() ?? null,
    ...device.memoryInfo(),
  };
  return withBusReadings(hostOf(workbench), { values, reasons: {} });
}
