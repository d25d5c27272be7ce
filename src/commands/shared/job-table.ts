import { statSync } from 'node:fs';
import { readRankTable } from '../../formats/rank-table.ts';
import { STANDARD_INPUT } from '../../formats/text-file.ts';
import { ownNames } from '../../jobs/cluster/addresses.ts';
import type { TableFlags } from '../../jobs/cluster/launch.ts';
import type { GatheredNode } from '../../jobs/cluster/leader.ts';
import type { TableChoice } from '../../jobs/cluster/messages.ts';
import type { Counts } from '../../jobs/cluster/roster.ts';
import { describeTable, flagsOfTable, placeByTable } from '../../jobs/cluster/table-placement.ts';
import { readInventory } from '../../jobs/inventory.ts';
import type { Place } from '../../jobs/protocol.ts';
import type { Session } from '../../jobs/session.ts';
import { groupBy } from '../../report/collections.ts';
import { usageError } from '../../report/errors.ts';

/** What `--rank-table` brings to a job. */
export interface JobTable {
  flags: TableFlags;
  choice: TableChoice;
  place(session: Session, nodes: readonly GatheredNode[], counts: Counts): Promise<Place[]>;
}

export function readJobTable(path: string): JobTable {
  const table = readRankTable(path);
  if (path === STANDARD_INPUT || !statSync(path).isFile()) {
    throw usageError(`HCCL opens the rank table itself, and ${path} can be read only once`, 'Save it to a file first.');
  }
  const choice = describeTable(table, ownNames());
  return {
    flags: flagsOfTable(table, choice),
    choice,
    async place(session, nodes, counts) {
      const devices = groupBy(await readInventory(session), ({ node }) => node);
      const tableNodes = nodes.flatMap(({ link, choices: { rankTable }, ranks }) =>
        rankTable ? { choice: rankTable, ranks, devices: devices.get(link.index) ?? [] } : [],
      );
      return placeByTable(table, tableNodes, counts);
    },
  };
}
