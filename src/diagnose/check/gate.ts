import type { NodeInventory } from '../../bench/inventory/types.ts';
import type { MemoryTestSize } from '../../bench/memory/pattern-test.ts';
import { readNodeInventories } from '../../jobs/inventory.ts';
import type { Place } from '../../jobs/protocol.ts';
import { placeKey, type Session } from '../../jobs/session.ts';
import type { DeviceIdentity } from '../../jobs/suspects.ts';
import type { Finding, Suspect } from '../../report/findings.ts';
import type { Report } from '../../report/report.ts';
import type { DeviceRow } from '../../report/rows/device.ts';
import type { CompareOptions } from '../compare.ts';
import type { Examination } from '../doctor/examine.ts';
import { stopsHccl } from '../doctor/hccl-causes.ts';
import type { Judge } from '../expectations.ts';
import { Layout } from './layout.ts';

export type FreeMemoryFloor = { bytes: number } | { percent: number };

export interface GateOptions extends CompareOptions {
  expectDevices?: number;
  minFree?: FreeMemoryFloor;
  memoryTest?: MemoryTestSize;
  minBusbw?: number;
  minH2d?: number;
  baseline?: Report;
  /** Holds rows against the cost model, or against `--reference`. */
  judge: Judge;
  examination: Examination;
  /** The devices to test, on all nodes. Asking starts the runtime. */
  members(): Promise<Place[]>;
}

export function covers({ node, device, peer, physicalId }: Suspect, place: Place): boolean {
  const isWholeNode = device === undefined && physicalId === undefined;
  return node === place.node && (isWholeNode || device === place.device || peer === place.device);
}

/** What the tests of one `check` share: the devices, and what has been learnt about them so far. */
export class Gate {
  /** Every device under test. Empty until `open` has run. */
  places: Place[] = [];
  readonly identities = new Map<string, DeviceIdentity>();
  /** A collective that failed with no part to blame. */
  unlocatedFailure: string | undefined;
  private readonly broken: Suspect[] = [];
  private inventoriesRead: Promise<NodeInventory[]> | undefined;

  constructor(
    readonly session: Session,
    readonly options: GateOptions,
    readonly report: Report,
    readonly progress: (text: string) => void,
  ) {}

  /** The devices that nothing has been found wrong with. A slow one stays, as it can still be tested. */
  get working(): Place[] {
    return this.places.filter((place) => !this.broken.some((suspect) => covers(suspect, place)));
  }

  /** Why no collective is worth trying: each would fail alike, and a hang costs a whole timeout. */
  get whyNoCollectives(): string | undefined {
    if (this.unlocatedFailure) return `${this.unlocatedFailure} failed on all devices`;
    return this.report.findings.some(stopsHccl) ? 'HCCL cannot start here' : undefined;
  }

  /** Leaves the suspects of these errors out of later tests, which can then find a second fault. */
  exclude(errors: readonly Finding[]): void {
    const breaking = errors.filter(({ status, id }) => status !== 'slow' && id !== 'device-missing');
    this.broken.push(...breaking.flatMap(({ suspects }) => suspects));
  }

  /** What the driver knows, read once. It opens no device. */
  inventories(): Promise<NodeInventory[]> {
    this.inventoriesRead ??= readNodeInventories(this.session, { open: 'never', topology: true }).then((nodes) => {
      this.report.simulated ||= nodes.some(({ simulated }) => simulated);
      for (const row of nodes.flatMap(({ devices }) => devices)) this.identities.set(placeKey(row), row);
      return nodes;
    });
    return this.inventoriesRead;
  }

  forgetInventories(): void {
    this.inventoriesRead = undefined;
  }

  async layout(): Promise<Layout> {
    const { soc } = await this.session.runtime(0);
    const links = (await this.inventoriesIfAny()).flatMap((inventory) => inventory.links);
    return new Layout(soc, this.identities, links);
  }

  async workingDeviceRows(): Promise<DeviceRow[]> {
    const working = new Set(this.working.map(placeKey));
    return (await this.inventoriesIfAny()).flatMap(({ devices }) =>
      devices.filter((row) => working.has(placeKey(row))),
    );
  }

  /** For tests that the driver's view only refines. Those that depend on it report its failures. */
  private inventoriesIfAny(): Promise<NodeInventory[]> {
    return this.inventories().catch(() => []);
  }
}
