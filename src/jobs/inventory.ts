import { deviceRow, type PartialReadings } from '../bench/inventory/rows.ts';
import type { DcmiFailure, NodeInventory } from '../bench/inventory/types.ts';
import type { ListedChip, Listing, NodeSurvey } from '../bench/tasks/inventory.ts';
import { parseVisibleDevices } from '../install/visible-devices.ts';
import { itemAt } from '../report/collections.ts';
import type { Finding } from '../report/findings.ts';
import { range } from '../report/id-lists.ts';
import { rowKey } from '../report/rows/common.ts';
import type { DeviceRow, LinkRow } from '../report/rows/device.ts';
import { chooseDevices, forAll, forEach } from './devices.ts';
import { findingsOfFailure } from './failure-findings.ts';
import type { Session } from './session.ts';
import { taskModule } from './task-reference.ts';

const tasks = taskModule<typeof import('../bench/tasks/inventory.ts')>('inventory');

/** After this many devices have hung or crashed it, the driver is not asked about more: each costs a timeout. */
const MAX_DRIVER_FAILURES = 2;

export interface InventoryOptions {
  /** User ids; all by default. */
  devices?: number[];
  topology?: boolean;
  /** When to read through the runtime, which opens the devices. By default only where DCMI does not answer. */
  open?: 'never' | 'without-dcmi' | 'always';
  /** Told what is known before the driver is asked, which may hang. */
  onSurveyed?(inventory: NodeInventory): void;
}

interface ChosenChip {
  device: number;
  chip: ListedChip;
}

type DeviceFindings = Pick<NodeInventory, 'devices' | 'links' | 'visibleCount' | 'failures'>;

/** A driver that refuses is worked around. One that hangs or crashes is a finding as well. */
async function listChips(session: Session, node: number): Promise<[Listing, Finding[]]> {
  const reply = await session.spare(node).attempt(tasks.listChips, undefined);
  if ('value' in reply) return [reply.value as Listing, []];
  const findings = findingsOfFailure(reply.failure, node);
  const message = findings[0]?.message ?? 'the run was stopped';
  const isBroken = reply.failure.kind === 'hang' || reply.failure.kind === 'crash';
  return [{ simulated: false, failure: { code: null, message } }, isBroken ? findings : []];
}

/** The driver is asked about one device at a time, so that one which hangs it leaves the others readable. */
async function readChips(session: Session, node: number, chosen: ChosenChip[]): Promise<[DeviceRow[], Finding[]]> {
  const rows: DeviceRow[] = [];
  const failures: Finding[] = [];
  for (const { device, chip } of chosen) {
    let read: PartialReadings | undefined;
    if (failures.length < MAX_DRIVER_FAILURES) {
      const reply = await session.spare(node).attempt(tasks.readChip, { device, chip });
      if ('value' in reply) read = reply.value as PartialReadings;
      else failures.push(...findingsOfFailure(reply.failure, node));
    }
    const values = { logicalId: chip.logicalId, physicalId: chip.physicalId, ...chip.card, ...read?.values };
    const otherwise = read ? 'the driver does not give it' : 'the driver stopped answering';
    rows.push(deviceRow({ node, device, source: 'driver' }, { reasons: {}, ...read, values }, otherwise));
  }
  return [rows, failures];
}

async function readLinks(session: Session, node: number, chosen: ChosenChip[], soc: string | null): Promise<LinkRow[]> {
  const pairs = chosen.flatMap((from) => chosen.filter((to) => from.device < to.device).map((to) => ({ from, to })));
  const chips = pairs.map(({ from, to }): [ListedChip, ListedChip] => [from.chip, to.chip]);
  const types = await session.spare(node).run(tasks.readLinks, { pairs: chips, soc });
  return pairs.map(({ from: { device }, to: { device: peer } }, index) => {
    return {
      kind: 'link',
      key: rowKey('link', { node, device, peer }),
      node,
      device,
      peer,
      link: types[index] ?? null,
    };
  });
}

/** The driver's devices by logical id. One that it could not list leaves a hole. */
function byLogicalId(chips: ListedChip[]): ListedChip[] {
  const count = (chips.at(-1)?.logicalId ?? -1) + 1;
  return Array.from({ length: count }, (_, logicalId) => {
    return chips.find((chip) => chip.logicalId === logicalId) ?? { logicalId, card: null, physicalId: null };
  });
}

async function throughDriver(
  session: Session,
  node: number,
  visible: ListedChip[],
  options: InventoryOptions,
): Promise<DeviceFindings> {
  // The runtime has the last word on an id that the driver's list lacks, and refuses it with its own count.
  if (visible.length > 0 && options.devices?.some((id) => id >= visible.length)) {
    await chooseDevices(session, node, options.devices);
  }
  const chosen = (options.devices ?? range(visible.length)).flatMap((device) => {
    const chip = visible[device];
    return chip ? [{ device, chip }] : [];
  });
  const [devices, failures] = await readChips(session, node, chosen);
  const soc = devices.find(({ name }) => name !== null)?.name ?? null;
  const { environment } = itemAt(session.nodes, node);
  Object.assign(environment, { backend: 'ascend', soc: environment.soc ?? soc });
  const links = options.topology && failures.length === 0 ? await readLinks(session, node, chosen, soc) : [];
  return { devices, links, failures, visibleCount: visible.length };
}

/** Without the driver's list, the ids follow from the device nodes, which it numbers in ascending order. */
function idsFromNodes({ census, visibleList }: NodeSurvey, device: number): PartialReadings['values'] {
  const logicalId = parseVisibleDevices(visibleList ?? undefined, census.nodeIds.length).logicalIds[device];
  return logicalId === undefined ? {} : { logicalId, physicalId: census.nodeIds[logicalId] ?? null };
}

async function throughRuntime(
  session: Session,
  node: number,
  survey: NodeSurvey,
  why: string,
  chosen: number[] | undefined,
): Promise<DeviceFindings> {
  const places = await chooseDevices(session, node, chosen);
  const { deviceCount, soc } = await session.runtime(node);
  const outcomes = await forEach(places, (place) => session.worker(place).run(tasks.readOpenedDevice, place.device));
  const devices = places.map((place) => {
    const read = outcomes.succeeded.find(({ item }) => item === place)?.value;
    const ids = idsFromNodes(survey, place.device);
    const values = {
      name: soc,
      ...read?.values,
      ...ids,
      physicalId: read?.values.physicalId ?? ids.physicalId ?? null,
    };
    const readings = { values, reasons: read?.reasons ?? {} };
    return deviceRow({ ...place, source: 'runtime' }, readings, read ? why : 'the device could not be opened');
  });
  return { devices, links: [], failures: outcomes.findings, visibleCount: deviceCount };
}

function unlisted(node: number, { census }: NodeSurvey): NodeInventory {
  const dcmiFailure = { code: null, message: 'DCMI had not answered when the run was stopped' };
  const unknown = { physicalIds: null, driverVersion: null, devices: [], links: [], failures: [], visibleCount: 0 };
  return { node, simulated: false, census, dcmiFailure, ...unknown };
}

export async function readNodeInventory(
  session: Session,
  node: number,
  options: InventoryOptions,
): Promise<NodeInventory> {
  const { open = 'without-dcmi' } = options;
  const survey = await session.spare(node).run(tasks.survey, undefined);
  options.onSurveyed?.(unlisted(node, survey));
  const [listing, listingFailures] = await listChips(session, node);
  const chips = 'chips' in listing ? byLogicalId(listing.chips) : null;
  const driverVersion = 'chips' in listing ? listing.driverVersion : null;
  const dcmiFailure: DcmiFailure | null = 'failure' in listing ? listing.failure : null;
  const { environment } = itemAt(session.nodes, node);
  environment.driverVersion = driverVersion ?? environment.driverVersion;
  const physicalIds = chips?.map(({ physicalId }) => physicalId) ?? null;
  const common = { node, simulated: listing.simulated, census: survey.census, physicalIds, driverVersion, dcmiFailure };
  if (open === 'always' || (open === 'without-dcmi' && !chips?.length)) {
    const why = dcmiFailure?.message ?? 'the runtime does not give it';
    const read = await throughRuntime(session, node, survey, why, options.devices);
    return { ...common, ...read, failures: [...listingFailures, ...read.failures] };
  }
  if (chips === null) return { ...common, devices: [], links: [], failures: listingFailures, visibleCount: 0 };
  const { logicalIds } = parseVisibleDevices(survey.visibleList ?? undefined, chips.length);
  const visible = logicalIds.map((logicalId) => itemAt(chips, logicalId));
  return { ...common, ...(await throughDriver(session, node, visible, options)) };
}

/** Every node's devices, with what it takes to tell whether any are missing. With DCMI it opens none. */
export function readNodeInventories(session: Session, options: InventoryOptions = {}): Promise<NodeInventory[]> {
  return forAll(session.nodes, ({ index }) => readNodeInventory(session, index, options));
}

/** A device that could not be read still has its row, with the reason for each `null`. */
export async function readInventory(session: Session, options: InventoryOptions = {}): Promise<DeviceRow[]> {
  return (await readNodeInventories(session, options)).flatMap(({ devices }) => devices);
}
