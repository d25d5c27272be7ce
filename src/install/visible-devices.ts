import { range } from '../report/id-lists.ts';

export const VISIBLE_DEVICES_VARIABLE = 'ASCEND_RT_VISIBLE_DEVICES';

/** The runtime reads no more of the variable than this. */
const MAX_CHARACTERS = 128;

export interface VisibleDevices {
  /** The logical id behind each user id. Empty when the list is refused. */
  logicalIds: number[];
  /** Why the runtime refuses the list, and fails to count devices with 207004. */
  refusal: 'no-valid-id' | 'descending' | 'duplicate' | null;
  /** The end of the text, which the runtime passes over without a word. */
  ignored: string;
}

/** Reads `ASCEND_RT_VISIBLE_DEVICES` as the runtime does, on a machine with that many logical devices. */
export function parseVisibleDevices(text: string | undefined, logicalCount: number): VisibleDevices {
  if (text === undefined) return { logicalIds: range(logicalCount), refusal: null, ignored: '' };
  const tokens = /^\d+(,\d+)*/.exec(text.slice(0, MAX_CHARACTERS))?.[0].split(',') ?? [];
  const logicalIds: number[] = [];
  for (const id of tokens.map(Number)) {
    if (id >= logicalCount || logicalIds.length === logicalCount) break;
    const previous = logicalIds.at(-1) ?? -1;
    if (id <= previous) return { logicalIds: [], refusal: id < previous ? 'descending' : 'duplicate', ignored: '' };
    logicalIds.push(id);
  }
  const readLength = tokens.slice(0, logicalIds.length).join(',').length;
  const ignored = text.slice(readLength).replace(/^,/, '');
  return { logicalIds, refusal: logicalIds.length === 0 ? 'no-valid-id' : null, ignored };
}
