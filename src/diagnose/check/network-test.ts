import type { Place } from '../../jobs/protocol.ts';
import { placeKey } from '../../jobs/session.ts';
import { groupBy, itemAt } from '../../report/collections.ts';
import type { Finding } from '../../report/findings.ts';
import { formatIdList, range } from '../../report/id-lists.ts';
import type { Clock } from '../../report/rows/common.ts';
import { median } from '../../report/statistics.ts';
import { MIB } from '../../report/units.ts';
import { collectiveSupport, withSuspects } from './collective-tests.ts';
import { type Exercise, perform, whyCannot } from './exercise.ts';
import { byNode } from './layout.ts';
import { describeLag, findLaggards, slowFinding } from './siblings.ts';
import { type CheckTest, errorsIn, notApplicable } from './test.ts';

const EXERCISE: Exercise = { collective: 'allreduce', sizes: [8 * MIB], plan: { calls: 5, warmupCalls: 1 } };

/** A device's network port, and the best that it reached with any partner. */
export interface Port extends Place {
  bestGBps: number;
}

/** Each node meets both its neighbours in a ring, device by device, in rounds in which no device is used twice. */
export function neighbourRounds(nodes: Place[][]): Place[][][] {
  const meetings = range(nodes.length > 2 ? nodes.length : 1);
  const closesOddRing = (index: number): boolean => nodes.length % 2 === 1 && index === nodes.length - 1;
  const rounds = groupBy(meetings, (index) => (closesOddRing(index) ? 2 : index % 2));
  return [...rounds.values()].map((indexes) =>
    indexes.flatMap((index) => {
      const next = itemAt(nodes, (index + 1) % nodes.length);
      // Equal ids share a rail of the network, and HCCL pairs them likewise.
      return itemAt(nodes, index).flatMap((place) => {
        const partner = next.find(({ device }) => device === place.device);
        return partner ? [[place, partner]] : [];
      });
    }),
  );
}

/** A slow port is slow with both its partners, while each of those is fast with its other one. */
export function slowPortFindings(ports: readonly Port[], clock: Clock): Finding[] {
  const laggards = findLaggards(
    ports,
    () => '',
    ({ bestGBps }) => bestGBps,
  );
  const nodeCount = byNode(ports).length;
  const advice = 'Look at its cables, optics and switch ports; hccn_tool -link -g and -speed -g show the link.';
  return [...groupBy(laggards, ({ item }) => item.node)].map(([node, own]) => {
    const isWholeNode = own.length === ports.filter((port) => port.node === node).length;
    const places = own.map(({ item: { device } }) => ({ node, device }));
    const subject = isWholeNode
      ? `node ${node}`
      : `device ${formatIdList(places.map(({ device }) => device))} of node ${node}`;
    // Between two nodes, either end may be the slow one.
    const suspects = nodeCount < 3 ? [] : isWholeNode ? [{ node }] : places;
    return slowFinding(
      clock,
      'slow-network',
      `${subject} reaches other nodes at ${describeLag(own[0])}`,
      advice,
      suspects,
    );
  });
}

export const networkTest: CheckTest = {
  name: 'network',
  level: 'standard',
  needsDevices: true,
  async run(gate) {
    const nodes = byNode(gate.working);
    if (nodes.length < 2) return notApplicable('it takes two nodes');
    if (gate.whyNoCollectives) return { skipped: 'blocked', reason: gate.whyNoCollectives };
    const rounds = neighbourRounds(nodes);
    const [anyPair] = rounds.flat();
    const reason = anyPair
      ? whyCannot(EXERCISE, anyPair, await collectiveSupport(gate))
      : 'the nodes share no device id';
    if (reason) return notApplicable(reason);
    const ports = new Map<string, Port>();
    for (const pairs of rounds) {
      const results = await Promise.all(pairs.map((pair) => perform(gate.session, EXERCISE, pair)));
      const errors = errorsIn(results.flatMap(({ findings }) => findings)).slice(0, 1);
      if (errors.length > 0) return { findings: await withSuspects(gate, EXERCISE, gate.working, errors) };
      for (const [index, pair] of pairs.entries()) {
        const speedGBps = itemAt(results, index).rows[0]?.busBwGBps ?? 0;
        for (const place of pair) {
          ports.set(placeKey(place), {
            ...place,
            bestGBps: Math.max(speedGBps, ports.get(placeKey(place))?.bestGBps ?? 0),
          });
        }
      }
    }
    const { clock } = (await gate.session.runtime(0)).capabilities;
    const usualGBps = median([...ports.values()].map(({ bestGBps }) => bestGBps));
    return {
      findings: slowPortFindings([...ports.values()], clock),
      detail: `${usualGBps.toFixed(1)} GB/s for each device`,
    };
  },
};
