import type { Place } from '../../jobs/protocol.ts';
import { placeKey } from '../../jobs/session.ts';
import { groupBy, itemAt } from '../../report/collections.ts';
import { errorFinding, type Finding, type Suspect, warningFinding } from '../../report/findings.ts';
import type { Clock } from '../../report/rows/common.ts';
import type { CopyRow } from '../../report/rows/copy.ts';

/** The share of its siblings' speed under which CANN's own profiler flags a link. */
const SLOW_SHARE = 0.8;

export interface Laggard<Item> {
  item: Item;
  speed: number;
  usualSpeed: number;
}

/** The items that are much slower than the others of their kind. Up to half of a kind can be, and still be found. */
export function findLaggards<Item>(
  items: readonly Item[],
  kindOf: (item: Item) => string,
  speedOf: (item: Item) => number,
): Laggard<Item>[] {
  return [...groupBy(items, kindOf).values()].flatMap((siblings) => {
    const speeds = siblings.map(speedOf).sort((a, b) => a - b);
    const usualSpeed = itemAt(speeds, Math.floor(speeds.length / 2));
    const rated = siblings.map((item) => ({ item, speed: speedOf(item), usualSpeed }));
    return rated.filter(({ speed }) => speed < SLOW_SHARE * usualSpeed);
  });
}

export function describeLag({ speed, usualSpeed }: Laggard<unknown>): string {
  return `${speed.toFixed(1)} GB/s, where its siblings reach ${usualSpeed.toFixed(1)}`;
}

/** The host's clock also times the host, so it is no ground for failing a device. */
export function slowFinding(clock: Clock, id: string, message: string, advice: string, suspects: Suspect[]): Finding {
  if (clock === 'host') return warningFinding(id, `${message} (on the host's clock)`, advice);
  return errorFinding('slow', id, message, advice, suspects);
}

function endsOf({ node, device, peer }: CopyRow): Place[] {
  return [device, peer ?? device].map((end) => ({ node, device: end }));
}

/** One finding for each slow link, or for a device when every link that it has is slow. */
export function slowLinkFindings(laggards: readonly Laggard<CopyRow>[], rows: readonly CopyRow[]): Finding[] {
  const linkOf = (row: CopyRow): string => endsOf(row).map(placeKey).sort().join(' ');
  const slowLinks = groupBy(laggards, ({ item }) => linkOf(item));
  const isWhollySlow = (place: Place): boolean => {
    const own = new Set(rows.filter((row) => endsOf(row).map(placeKey).includes(placeKey(place))).map(linkOf));
    return own.size > 1 && [...own].every((link) => slowLinks.has(link));
  };
  const findings = new Map<string, Finding>();
  for (const [link, [laggard]] of slowLinks) {
    const { node, clock } = laggard.item;
    const [device = 0, peer = 0] = endsOf(laggard.item)
      .map((end) => end.device)
      .sort((a, b) => a - b);
    const culprit = endsOf(laggard.item).find(isWhollySlow);
    const subject = culprit
      ? `every link of device ${culprit.device}`
      : `the link between devices ${device} and ${peer}`;
    const advice = 'Look at its lanes and error counts with npu-smi, and keep jobs off it until it is repaired.';
    const message = `${subject} carries ${describeLag(laggard)}`;
    findings.set(
      culprit ? placeKey(culprit) : link,
      slowFinding(clock, 'slow-link', message, advice, [culprit ?? { node, device, peer }]),
    );
  }
  return [...findings.values()];
}
