import type { RowBase } from './common.ts';

export interface SlotRow extends RowBase {
  kind: 'slot';
  name: string;
}

export type PluginRows = SlotRow;
