import { basename } from 'node:path';
import { plural } from '../../report/units.ts';
import type { View } from '../section.ts';

export const view: View<'profile-file'> = (rows) => [
  {
    title: 'Files',
    columns: [
      { header: 'file', wrap: true },
      { header: 'read', wrap: true },
    ],
    rows: rows.map(({ path, rows: count, coveredBy }) => [
      path,
      coveredBy ? { text: `no: the same work as ${basename(coveredBy)}`, tone: 'dim' } : plural(count ?? 0, 'row'),
    ]),
  },
];
