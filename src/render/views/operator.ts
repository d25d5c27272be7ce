import { UNKNOWN, type View } from '../section.ts';
import { TIME_COLUMNS, timeCells } from '../time-by-name.ts';

export const view: View<'operator'> = (rows) => [
  {
    title: 'Longest operators',
    columns: [{ header: 'operator', wrap: true }, ...TIME_COLUMNS, { header: 'core', optional: true }],
    rows: rows.map((row) => [row.name, ...timeCells(row), row.core ?? UNKNOWN]),
  },
];
