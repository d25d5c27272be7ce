import { type Pair, pairRounds, unorderedPairRounds } from '../../jobs/copies/pair-rounds.ts';
import { wrongCopyFindings } from '../../jobs/copies/wrong-copies.ts';
import { measureHostCopy, measurePeerCopy } from '../../jobs/copies.ts';
import { bindWorkers } from '../../jobs/cpu-binding.ts';
import { forEach } from '../../jobs/devices.ts';
import { mergeFindings } from '../../jobs/failure-findings.ts';
import type { Measured } from '../../jobs/measured.ts';
import type { Place } from '../../jobs/protocol.ts';
import { placeKey } from '../../jobs/session.ts';
import { groupBy } from '../../report/collections.ts';
import type { Finding } from '../../report/findings.ts';
import { range } from '../../report/id-lists.ts';
import { rowsOf } from '../../report/report.ts';
import type { CopyRow } from '../../report/rows/copy.ts';
import { MIB, plural } from '../../report/units.ts';
import { h2dFloorFindings } from '../copies.ts';
import { covers, type Gate } from './gate.ts';
import { byNode } from './layout.ts';
import { describeLag, findLaggards, type Laggard, slowFinding, slowLinkFindings } from './siblings.ts';
import { type CheckTest, errorsIn, notApplicable, type TestResult } from './test.ts';

/** Public measurements are flat from 16 MB to the host and from 2 MB between devices. */
const HOST_COPY_BYTES = 16 * MIB;
const PEER_COPY_BYTES = 4 * MIB;

/** A device's host link in one direction, or a pair. */
type Route = (Place & { direction: 'h2d' | 'd2h' }) | Pair;

function measure({ session }: Gate, route: Route): Promise<Measured> {
  if ('peer' in route) return measurePeerCopy(session, route, { bytes: PEER_COPY_BYTES });
  return measureHostCopy(session, route, { direction: route.direction, bytes: HOST_COPY_BYTES });
}

function routeOf({ node, device, peer, direction }: CopyRow): Route {
  return peer === null ? { node, device, direction: direction as 'h2d' | 'd2h' } : { node, device, peer };
}

/** Round by round. A device that has failed is not tried again, since each further hang would cost a timeout. */
async function measureRounds(gate: Gate, rounds: Route[][]): Promise<Measured> {
  const rows: Measured['rows'] = [];
  const findings: Finding[] = [];
  for (const round of rounds) {
    const suspects = errorsIn(findings).flatMap((finding) => finding.suspects);
    const isBroken = (node: number, device: number): boolean =>
      suspects.some((suspect) => suspect.peer === undefined && covers(suspect, { node, device }));
    const routes = round.filter(
      (route) => !isBroken(route.node, route.device) && !('peer' in route && isBroken(route.node, route.peer)),
    );
    const outcomes = await forEach(routes, (route) => measure(gate, route));
    rows.push(...outcomes.succeeded.flatMap(({ value }) => value.rows));
    findings.push(...outcomes.findings);
  }
  // Judged together, since only all of a device's copies show whether it or one link is to blame.
  return { rows, findings: [...mergeFindings(findings), ...wrongCopyFindings(rowsOf(rows, 'copy'))] };
}

interface Judged {
  rows: CopyRow[];
  laggards: Laggard<CopyRow>[];
  findings: Finding[];
  skipReason?: string | null;
}

/** What looks slow is measured again on its own, and the better figure counts: a passing disturbance is no fault. */
async function measureAndJudge(gate: Gate, rounds: Route[][], kindOf: (row: CopyRow) => string): Promise<Judged> {
  const speedOf = (row: CopyRow): number => row.bandwidthGBps ?? 0;
  const laggardsIn = (rows: CopyRow[]): Laggard<CopyRow>[] =>
    findLaggards(rows, (row) => `${row.node} ${kindOf(row)}`, speedOf);
  const first = await measureRounds(gate, rounds);
  const second = await measureRounds(
    gate,
    laggardsIn(rowsOf(first.rows, 'copy')).map(({ item }) => [routeOf(item)]),
  );
  const tries = groupBy(rowsOf([...first.rows, ...second.rows], 'copy'), ({ key }) => key);
  const rows = [...tries.values()].map((own) => own.reduce((best, row) => (speedOf(row) > speedOf(best) ? row : best)));
  const findings = mergeFindings([...first.findings, ...second.findings]);
  return { rows, laggards: laggardsIn(rows), findings, skipReason: rowsOf(first.rows, 'test')[0]?.reason };
}

function describeRange(rows: readonly CopyRow[]): string {
  const speeds = rows.map(({ bandwidthGBps }) => bandwidthGBps ?? 0).sort((a, b) => a - b);
  return `${[...new Set([speeds[0], speeds.at(-1)].map((speed) => speed?.toFixed(1)))].join(' to ')} GB/s`;
}

function slowHostLinkFinding([laggard]: [Laggard<CopyRow>, ...Laggard<CopyRow>[]]): Finding {
  const { node, device, direction, clock } = laggard.item;
  const message = `device ${device} copies ${direction === 'h2d' ? 'from' : 'to'} the host at ${describeLag(laggard)}`;
  const advice = 'Compare its PCIe speed and width with the others in ascend-rt devices, and reseat the card.';
  return slowFinding(clock, 'slow-host-link', message, advice, [{ node, device }]);
}

export const hostBandwidthTest: CheckTest = {
  name: 'host-bandwidth',
  level: 'standard',
  needsDevices: true,
  async run(gate) {
    const { whyNoPinnedMemory: reason } = (await gate.session.runtime(0)).capabilities;
    if (reason) return { skipped: gate.options.minH2d ? 'unavailable' : 'not-applicable', reason };
    const layout = await gate.layout();
    await bindWorkers(gate.session, await gate.workingDeviceRows());
    const nodes = byNode(gate.working);
    // One device of each node at a time, since neighbours may share a PCIe switch.
    const turns = range(Math.max(...nodes.map(({ length }) => length))).map((turn) =>
      nodes.flatMap((own) => own[turn] ?? []),
    );
    const rounds = turns.flatMap((places) =>
      (['h2d', 'd2h'] as const).map((direction) => places.map((place) => ({ ...place, direction }))),
    );
    const { rows, laggards, findings } = await measureAndJudge(
      gate,
      rounds,
      (row) => `${row.direction} ${layout.hostLinkKind(row)}`,
    );
    const slow = [...groupBy(laggards, ({ item }) => placeKey(item)).values()].map(slowHostLinkFinding);
    const underFloor = h2dFloorFindings(rows, gate.options.minH2d);
    return { rows, findings: [...findings, ...slow, ...underFloor], detail: describeRange(rows) };
  },
};

async function peerTest(gate: Gate, rounds: Pair[][]): Promise<TestResult> {
  if (rounds.length === 0) return notApplicable('it takes two working devices on one node');
  const layout = await gate.layout();
  const kindOf = (row: CopyRow): string => layout.linkKind(routeOf(row) as Pair);
  const { rows, laggards, findings, skipReason } = await measureAndJudge(gate, rounds, kindOf);
  if (rows.length === 0 && findings.length === 0) return notApplicable(skipReason ?? 'no peer access');
  // Each sender still has its peers open. HCCL wants a 910A or 310P to itself, and few processes on any device.
  const closing = await forEach(gate.working, (place) => gate.session.renew(place));
  const skipped = skipReason ? `; ${plural(rounds.flat().length - rows.length, 'pair')} without peer access` : '';
  const detail = `${plural(rows.length, 'pair')} at ${describeRange(rows)}${skipped}`;
  return { rows, findings: [...findings, ...closing.findings, ...slowLinkFindings(laggards, rows)], detail };
}

/** Every link, in one direction. */
export const peerBandwidthTest: CheckTest = {
  name: 'peer-bandwidth',
  level: 'standard',
  needsDevices: true,
  run: (gate) => peerTest(gate, unorderedPairRounds(gate.working)),
};

/** Every ordered pair that `peer-bandwidth` has not measured. */
export const allPairsTest: CheckTest = {
  name: 'all-pairs',
  level: 'deep',
  needsDevices: true,
  run(gate) {
    const keyOf = ({ node, device, peer }: Pick<CopyRow, 'node' | 'device' | 'peer'>): string =>
      `${node} ${device} ${peer}`;
    const measured = new Set(rowsOf(gate.report.results, 'copy').map(keyOf));
    const rounds = pairRounds(gate.working).map((pairs) => pairs.filter((pair) => !measured.has(keyOf(pair))));
    return peerTest(
      gate,
      rounds.filter(({ length }) => length > 0),
    );
  },
};
