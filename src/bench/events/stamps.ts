/** A multiple of 64, as queued copies within a device must be aligned. */
export const STAMP_BYTES = 256;

const PAIR_BYTES = 8;

/** `stale` data is whole but of another version, so it came too early or too late. `corrupt` data is of none. */
export type StampVerdict = 'right' | 'stale' | 'corrupt';

function checksumOf(version: number, offset: number): number {
  return ~Math.imul(version + offset, 0x9e3779b1);
}

/** Each eight bytes vouch for themselves, so that two copies that raced still differ from one that was damaged. */
export function writeStamp(target: Buffer, version: number): void {
  for (let offset = 0; offset < STAMP_BYTES; offset += PAIR_BYTES) {
    target.writeInt32LE(version, offset);
    target.writeInt32LE(checksumOf(version, offset), offset + 4);
  }
}

export function judgeStamp(data: Buffer, expectedVersion: number): StampVerdict {
  let verdict: StampVerdict = 'right';
  for (let offset = 0; offset < STAMP_BYTES; offset += PAIR_BYTES) {
    const version = data.readInt32LE(offset);
    if (data.readInt32LE(offset + 4) !== checksumOf(version, offset)) return 'corrupt';
    if (version !== expectedVersion) verdict = 'stale';
  }
  return verdict;
}
