import { formatBytes } from '../report/units.ts';
import { type Cell, type Column, type Section, UNKNOWN } from './section.ts';

/** A column together with how to fill it. Figures are the rule, so it is aligned right unless it says otherwise. */
export interface Field<Item> extends Column {
  cell(item: Item): Cell;
  /** Left out when no item has it. */
  needs?(item: Item): unknown;
}

export function fieldTable<Item>(items: Item[], fields: Field<Item>[]): Pick<Section, 'columns' | 'rows'> {
  const shown = fields.filter(({ needs }) => !needs || items.some(needs));
  return {
    columns: shown.map(({ header, wrap, align = wrap ? 'left' : 'right', optional }) => {
      return { header, align, wrap, optional };
    }),
    rows: items.map((item) => shown.map(({ cell }) => cell(item))),
  };
}

export function bytesCell(bytes: number | null | undefined): string {
  return bytes === null || bytes === undefined ? UNKNOWN : formatBytes(bytes);
}

export function percentCell(percent: number | null | undefined, decimals: number): string {
  return percent === null || percent === undefined ? UNKNOWN : `${percent.toFixed(decimals)}%`;
}

export function countCell(count: number | null | undefined): string {
  return count === null || count === undefined ? UNKNOWN : Math.round(count).toLocaleString('en-US');
}
