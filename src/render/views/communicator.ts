import { groupBy } from '../../report/collections.ts';
import { formatIdList } from '../../report/id-lists.ts';
import type { CommunicatorRow } from '../../report/rows/collective.ts';
import { formatDuration, plural } from '../../report/units.ts';
import type { View } from '../section.ts';

function describe({ name, nodes, members, setupMs }: CommunicatorRow): string {
  const lists = [...groupBy(members, ({ node }) => node).values()].map((own) =>
    formatIdList(own.map(({ device }) => device)),
  );
  const devices = new Set(lists).size === 1 ? `devices ${lists[0]}` : plural(members.length, 'device');
  const where = nodes > 1 ? `${devices} of ${nodes} nodes` : devices;
  return `${name ? `${name}, on` : 'On'} ${where}, set up in ${formatDuration(setupMs)}.`;
}

export const view: View<'communicator'> = (rows) => [
  { title: 'Communicator', columns: [], rows: [], notes: rows.map(describe) },
];
