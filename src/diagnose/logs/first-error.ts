import type { Failure, Weight } from '../../catalog/errors/failure.ts';
import type { Tally } from './tally.ts';
import type { TimedTally } from './timeline.ts';

/** Longer than HCCL's longest default timeout of 1836 s. Errors further apart belong to different runs. */
export const INCIDENT_MS = 3_600_000;
/** How far the clocks of two nodes are allowed to differ. */
const CLOCK_SKEW_MS = 60_000;

export interface FirstError {
  /** The earliest real error. */
  lead: TimedTally;
  /** The closest reading of it, which may come from a later line. */
  reading: Tally;
  /** The failures that are the same trouble in other words, the lead among them, earliest first. */
  folded: TimedTally[];
}

function weighs({ failure }: Tally, ...weights: Weight[]): boolean {
  return weights.includes(failure.weight);
}

/** 0 when either has no time. */
export function msAfter(tally: TimedTally, other: TimedTally): number {
  return tally.timeMs === undefined || other.timeMs === undefined ? 0 : tally.timeMs - other.timeMs;
}

function blamesPeer({ failure }: Tally): boolean {
  return failure.causes.includes('peer-failed');
}

/** Whether `narrow` is a closer reading of the same trouble as `wide`. */
function narrows({ causes }: Failure, wide: Failure): boolean {
  return causes.length > 0 && causes.length < wide.causes.length && causes.every((id) => wide.causes.includes(id));
}

function isOnlyAmong(tally: Tally, others: Tally[]): boolean {
  const { processes } = tally;
  return processes.size > 0 && [...processes].every((process) => others.some((other) => other.processes.has(process)));
}

/** Another process's error that would explain why `waiter` waited in vain. */
function culpritFor(waiter: TimedTally, timeline: TimedTally[]): TimedTally | undefined {
  const waiters = timeline.filter(blamesPeer).filter((tally) => tally === waiter || weighs(tally, 'victim'));
  const suspects = timeline.filter((tally) => {
    const lateMs = msAfter(tally, waiter);
    // A process that went on to wait had survived its error, or had it only as a result of the wait.
    return tally !== waiter && lateMs >= -INCIDENT_MS && lateMs <= CLOCK_SKEW_MS && !isOnlyAmong(tally, waiters);
  });
  const cameBefore = (tally: TimedTally): boolean => timeline.indexOf(tally) < timeline.indexOf(waiter);
  const hasOwnCause = (tally: TimedTally): boolean => weighs(tally, 'cause') && !blamesPeer(tally);
  const isPlausible = (tally: TimedTally): boolean =>
    weighs(tally, 'vague') ? cameBefore(tally) || tally.processes.size > 0 : weighs(tally, 'cause');
  return weighs(waiter, 'victim')
    ? (suspects.find(hasOwnCause) ?? suspects.find(isPlausible))
    : suspects.find((tally) => weighs(tally, 'vague') && cameBefore(tally));
}

function leadOf(timeline: TimedTally[]): TimedTally | undefined {
  const earliest = timeline.find((tally) => weighs(tally, 'cause', 'victim'));
  if (!earliest)
    return timeline.find((tally) => weighs(tally, 'vague')) ?? timeline.find((tally) => weighs(tally, 'echo'));
  return (blamesPeer(earliest) ? culpritFor(earliest, timeline) : undefined) ?? earliest;
}

function closestReading(reading: Tally, candidates: Tally[]): Tally {
  const closer = candidates.find(({ failure }) => narrows(failure, reading.failure));
  return closer ? closestReading(closer, candidates) : reading;
}

/** `disagreements` are no errors in themselves, but may say why a rank timed out. */
export function firstErrorOf(timeline: TimedTally[], disagreements: Tally[]): FirstError | undefined {
  const lead = leadOf(timeline);
  if (!lead) return undefined;
  const weights: Weight[] = weighs(lead, 'victim') ? ['cause', 'victim'] : ['cause'];
  const nearby = timeline.filter((tally) => Math.abs(msAfter(tally, lead)) <= INCIDENT_MS);
  const reading = closestReading(lead, [...nearby.filter((tally) => weighs(tally, ...weights)), ...disagreements]);
  const isSameTrouble = (tally: TimedTally): boolean =>
    weighs(tally, 'vague', ...weights) &&
    tally.failure.causes.some((id) => id !== 'program-error' && reading.failure.causes.includes(id));
  return { lead, reading, folded: nearby.filter((tally) => tally === lead || isSameTrouble(tally)) };
}
