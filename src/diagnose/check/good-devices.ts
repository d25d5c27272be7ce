import { groupBy } from '../../report/collections.ts';
import { rowKey } from '../../report/rows/common.ts';
import type { GoodDevicesRow } from '../../report/rows/test.ts';
import { covers, type Gate } from './gate.ts';
import { errorsIn } from './test.ts';

/** For each node, the tested devices that no error names. After a fault that names nothing, none is known to be good. */
export function goodDeviceRows({ places, working, report }: Gate): GoodDevicesRow[] {
  const errors = errorsIn(report.findings);
  const unlocated = errors.some(({ status, suspects }) => status === 'fault' && suspects.length === 0);
  const suspects = errors.filter(({ id }) => id !== 'device-missing').flatMap((error) => error.suspects);
  return [...groupBy(places, ({ node }) => node)].map(([node, own]) => {
    const good = own.filter((place) => working.includes(place) && !suspects.some((suspect) => covers(suspect, place)));
    const devices = unlocated ? null : good.map(({ device }) => device);
    return { kind: 'good-devices', key: rowKey('good-devices', { node }), node, devices, tested: own.length };
  });
}
