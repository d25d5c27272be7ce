import type { WrongElement } from '../../bench/collectives/pattern-io.ts';
import { type CallSpec, checkPasses, usesOneBuffer } from '../../bench/collectives/shapes.ts';
import type { CollectiveName } from '../../catalog/collectives.ts';
import { itemAt, sum } from '../../report/collections.ts';
import { range } from '../../report/id-lists.ts';
import { collectiveTasks, type Group } from './group.ts';

/** Long enough for a barrier that does not wait to have returned, also on a busy host. */
const STRAGGLER_DELAY_MS = 200;

export interface Verdict {
  wrongElements: number;
  wrongRanks: number[];
  /** The ranks that the evidence points at, which need not be the wrong ones. */
  culpritRanks: number[];
  first?: WrongElement & { rank: number };
}

/** In these, every rank gets the same data, so the ranks that got it right clear its senders. */
const REPLICATING: CollectiveName[] = ['allreduce', 'allgather', 'allgatherv', 'broadcast'];

/** A rank with wrong output may only have been sent wrong data. It is a culprit if others got the same data right. */
export function culpritsByOutput(collective: CollectiveName, ranks: number, wrongRanks: number[]): number[] {
  const rightRanks = ranks - wrongRanks.length;
  // Except in a reduction, one right rank may be the sender itself, whose own share never travelled.
  const witnesses = collective === 'allreduce' ? 1 : 2;
  const cleared = REPLICATING.includes(collective) && rightRanks >= Math.max(witnesses, wrongRanks.length);
  return cleared ? wrongRanks : [];
}

/** A barrier has no data. It is wrong when it lets a rank pass before the last has come. */
async function verifyBarrier(group: Group, spec: CallSpec): Promise<Verdict> {
  const wrongRanks = await group.runWithStraggler(collectiveTasks.run, { spec, calls: 1 }, STRAGGLER_DELAY_MS);
  return { wrongElements: wrongRanks.length, wrongRanks, culpritRanks: [] };
}

/** Checks a call of its own, into a cleared buffer, on every rank. The input must have been loaded. */
export async function verifyCollective(group: Group, spec: CallSpec): Promise<Verdict> {
  if (spec.collective === 'barrier') return verifyBarrier(group, spec);
  const wrongByRank = new Array<number>(group.ranks).fill(0);
  let first: Verdict['first'];
  const passes = checkPasses(spec);
  for (const pass of range(passes)) {
    const shifted = { spec, shift: pass * spec.count };
    const inputIsIntact = passes === 1 && !usesOneBuffer(spec);
    await (inputIsIntact ? group.run(collectiveTasks.clear, spec) : group.run(collectiveTasks.load, shifted));
    for (const [rank, comparison] of (await group.run(collectiveTasks.runAndVerify, shifted)).entries()) {
      wrongByRank[rank] = itemAt(wrongByRank, rank) + comparison.wrongElements;
      first ??= comparison.first && { rank, ...comparison.first };
    }
  }
  const wrongRanks = range(group.ranks).filter((rank) => itemAt(wrongByRank, rank) > 0);
  if (wrongRanks.length === 0) return { wrongElements: 0, wrongRanks, culpritRanks: [] };
  const holdsData = await group.run(collectiveTasks.holdsData, spec);
  const forgetful = range(group.ranks).filter((rank) => !holdsData[rank]);
  const culpritRanks = forgetful.length > 0 ? forgetful : culpritsByOutput(spec.collective, group.ranks, wrongRanks);
  return { wrongElements: sum(wrongByRank), wrongRanks, culpritRanks, first };
}
