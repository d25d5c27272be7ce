import { devicePlace } from '../device-place.ts';
import { type Column, fixed, type View } from '../section.ts';
import { shareCell } from '../time-by-name.ts';

const TITLE = 'Overlap of copies with collectives';
const FIGURES = ['copies us', 'collectives us', 'both us', 'of the copies'];

export const view: View<'overlap'> = (rows, report) => {
  const withBoth = rows.filter((row) => row.copyUs > 0 && row.collectiveUs > 0);
  if (withBoth.length === 0) return [{ title: TITLE, columns: [], rows: [], notes: ['No device queued both.'] }];
  return [
    {
      title: TITLE,
      columns: [{ header: 'device' }, ...FIGURES.map((header): Column => ({ header, align: 'right' }))],
      rows: withBoth.map((row) => [
        devicePlace(row, report),
        ...[row.copyUs, row.collectiveUs, row.overlapUs].map((timeUs) => fixed(timeUs, 1)),
        shareCell(row.overlapPercent),
      ]),
    },
  ];
};
