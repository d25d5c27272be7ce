import type { RowBase } from './common.ts';

export interface DeviceRow extends RowBase {
  kind: 'device';
  node: number;
  device: number;
  name: string | null;
  totalBytes: number | null;
}

export type DeviceRows = DeviceRow;
