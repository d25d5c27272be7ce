import { UNKNOWN, type View } from '../section.ts';

export const view: View<'plugin'> = (rows) => [
  {
    title: 'Plugin',
    columns: [{ header: 'device type' }, { header: 'subtype' }, { header: 'version' }, { header: 'layout' }],
    rows: rows.map((row) => [row.deviceType, row.subDeviceType ?? UNKNOWN, row.version, row.layout]),
    notes: rows.map(({ file, layoutReason }) => `${file} is read with ${layoutReason}.`),
  },
];
