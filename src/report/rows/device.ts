import type { RowBase } from './common.ts';

/** The worst active alarm. `absent` is a device that the driver knows of and can no longer reach. */
export type Health = 'ok' | 'minor' | 'major' | 'critical' | 'absent';

export interface FaultCode {
  /** In hex, as `npu-smi` and `explain` write it: 0x80E01801. */
  code: string;
  meaning: string | null;
}

export interface EccCounts {
  enabled: boolean;
  /** Since the device last started. */
  singleBitErrors: number;
  multiBitErrors: number;
  /** Over the part's life. */
  lifetimeSingleBitErrors: number;
  lifetimeMultiBitErrors: number;
  isolatedPages: number;
}

export interface DeviceProcess {
  /** As the host numbers it, also in a container. */
  pid: number;
  bytes: number;
}

export interface PcieLink {
  speedGTps: number;
  width: number;
  /** What the device can do; its slot may offer less. */
  maxSpeedGTps: number | null;
  maxWidth: number | null;
}

/** The result of the device's own probe of the address that `hccn_tool -netdetect` gave it. */
export type NetworkProbe = 'ok' | 'starting' | 'unreachable' | 'timed-out' | 'failed';

/** What is read about a device. Each is `null` when it could not be read. */
export interface DeviceReadings {
  /** The driver's number, counted from 0 in each container. */
  logicalId: number | null;
  /** The N of /dev/davinciN, the same inside and outside containers. */
  physicalId: number | null;
  cardId: number | null;
  chipId: number | null;
  pciBusId: string | null;
  name: string | null;
  aiCores: number | null;
  /** The driver's total includes what the system reserves; the runtime's does not. See `source`. */
  totalBytes: number | null;
  freeBytes: number | null;
  health: Health | null;
  faultCodes: FaultCode[] | null;
  ecc: EccCounts | null;
  temperatureC: number | null;
  memoryTemperatureC: number | null;
  /** The chips of one card all give the card's figure, so do not add them up. */
  powerW: number | null;
  voltageV: number | null;
  aiCoreMHz: number | null;
  aiCorePercent: number | null;
  memoryBandwidthPercent: number | null;
  /** An unprivileged container sees only its own. */
  processes: DeviceProcess[] | null;
  pcie: PcieLink | null;
  numaNode: number | null;
  /** The CPUs near the device, as Linux lists them: 0-23,96-119. */
  cpuList: string | null;
  /** Of its RoCE port, with the prefix length: 192.0.2.7/24. */
  networkAddress: string | null;
  networkProbe: NetworkProbe | null;
}

export interface DeviceRow extends RowBase, DeviceReadings {
  kind: 'device';
  node: number;
  /** The user id, which AscendCL takes. */
  device: number;
  /** `driver` when DCMI answered; `runtime` when the device had to be opened. */
  source: 'driver' | 'runtime';
  /** The driver refused to read it, because someone else has it. */
  occupied: boolean;
  /** Why each `null` reading is so, by its name. */
  unreadable: Record<string, string>;
}

export type LinkType = 'HCCS' | 'HCCS_SW' | 'SIO' | 'UB' | 'PIX' | 'PXB' | 'PHB' | 'SYS';

/** How two devices are joined. Each pair has one row, with the lower id first. */
export interface LinkRow extends RowBase {
  kind: 'link';
  node: number;
  device: number;
  peer: number;
  link: LinkType | null;
}

/** One thing that `doctor` saw. */
export interface FactRow extends RowBase {
  kind: 'fact';
  node: number;
  topic: string;
  name: string;
  value: string | null;
}

export type DeviceRows = DeviceRow | LinkRow | FactRow;
