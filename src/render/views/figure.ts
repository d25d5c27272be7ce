import { fieldTable } from '../field-table.ts';
import type { View } from '../section.ts';

export const view: View<'figure'> = (rows) => [
  {
    title: 'Figures of the description',
    ...fieldTable(rows, [
      { header: 'figure', cell: ({ name }) => name, align: 'left' },
      { header: 'value', cell: ({ value, unit }) => `${value} ${unit}` },
      { header: 'was', cell: ({ previous }) => String(previous), needs: ({ previous }) => previous !== undefined },
      { header: 'basis', cell: ({ basis }) => basis, align: 'left' },
      { header: 'source', cell: ({ source }) => source, wrap: true },
    ]),
  },
];
