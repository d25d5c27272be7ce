import { plural } from '../../report/units.ts';
import type { View } from '../section.ts';
import { TIME_COLUMNS, timeCells } from '../time-by-name.ts';

const SHOWN = 12;

export const view: View<'host-call'> = (rows) => [
  {
    title: 'Host time by call, over all workers',
    columns: [{ header: 'call' }, ...TIME_COLUMNS],
    rows: rows.slice(0, SHOWN).map((row) => [row.name, ...timeCells(row)]),
    notes: rows.length > SHOWN ? [`--json also has ${plural(rows.length - SHOWN, 'shorter call')}.`] : [],
  },
];
