import type { SamplingPlan } from '../bench/sampling.ts';
import { type CopyDirection, type CopyRow, type HostMemory, involvesHost } from '../report/rows/copy.ts';
import { type Outcome, type TestRow, testRow } from '../report/rows/test.ts';
import type { Pair } from './copies/pair-rounds.ts';
import { type CopyRoute, copyTasks, sweepCopies } from './copies/sweep.ts';
import { wrongCopyFindings } from './copies/wrong-copies.ts';
import type { Measured } from './measured.ts';
import type { Place } from './protocol.ts';
import type { Session } from './session.ts';

/** Enough to check a copy, though not to time it. */
export const ONE_COPY: SamplingPlan = { calls: 1, warmupCalls: 0 };

export interface CopyOptions {
  bytes: number;
  /** By default, until the median is steady. */
  plan?: SamplingPlan;
}

export function routeOn(
  { node, device }: Place,
  direction: Exclude<CopyDirection, 'p2p'>,
  hostMemory: HostMemory = 'pinned',
): CopyRoute {
  return { direction, node, device, peer: null, hostMemory: involvesHost(direction) ? hostMemory : null };
}

export function routeBetween({ node, device, peer }: Pair): CopyRoute {
  return { direction: 'p2p', node, device, peer, hostMemory: null };
}

export function skippedPair({ node, device, peer }: Pair, outcome: Outcome, reason: string): TestRow {
  return testRow(`p2p ${device}->${peer}${node === 0 ? '' : ` on node ${node}`}`, outcome, reason);
}

/** Why the pair cannot copy, or `null` when it can. It opens no device. */
export function whyNoPeerCopy(session: Session, pair: Pair): Promise<string | null> {
  return session.worker(pair).run(copyTasks.whyNoPeerCopy, pair);
}

async function measureRoute(session: Session, route: CopyRoute, options: CopyOptions): Promise<Measured<CopyRow>> {
  const rows = await sweepCopies(session, [route], { sizes: [options.bytes], plan: options.plan });
  return { rows, findings: wrongCopyFindings(rows) };
}

/** One checked copy to, from or within a device, through that device's own worker. */
export function measureHostCopy(
  session: Session,
  place: Place,
  options: CopyOptions & { direction: Exclude<CopyDirection, 'p2p'> },
): Promise<Measured<CopyRow>> {
  return measureRoute(session, routeOn(place, options.direction), options);
}

/** One checked peer copy, or a `test` row that says why there is none. The sender's worker keeps the peer open. */
export async function measurePeerCopy(
  session: Session,
  pair: Pair,
  options: CopyOptions,
): Promise<Measured<CopyRow | TestRow>> {
  const reason = await whyNoPeerCopy(session, pair);
  if (reason !== null) return { rows: [skippedPair(pair, 'not-applicable', reason)], findings: [] };
  return measureRoute(session, routeBetween(pair), options);
}
