import { plural } from '../../report/units.ts';
import type { View } from '../section.ts';

export const view: View<'logs'> = (rows) =>
  rows.map(({ files, lines, errorLines }) => ({
    title: '',
    columns: [],
    rows: [],
    notes: [
      `Read ${plural(lines, 'line')} in ${plural(files, 'file')}; ${plural(errorLines, 'line')} told of an error.`,
    ],
  }));
