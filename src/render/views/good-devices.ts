import { formatIdList } from '../../report/id-lists.ts';
import type { View } from '../section.ts';

/** Shown only when it is news: some device is not among them. */
export const view: View<'good-devices'> = (rows) => {
  if (rows.every(({ devices, tested }) => devices === null || devices.length === tested)) return [];
  const notes = rows.map(({ node, devices }) => {
    const list = devices?.length ? `--devices ${formatIdList(devices)}` : 'none';
    return rows.length > 1 ? `node ${node}: ${list}` : list;
  });
  return [{ title: 'Still good', columns: [], rows: [], notes }];
};
