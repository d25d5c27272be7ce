import { MIB } from '../../report/units.ts';
import type { Address, Device, HostBuffer } from '../../runtime/backend.ts';
import type { Pattern } from './patterns.ts';

/** Small enough to stay in the host's cache between the copy and the comparison, and to bound host memory. */
const WINDOW_BYTES = MIB;

export interface WrongElement {
  index: number;
  expectedHex: string;
  actualHex: string;
}

export interface Comparison {
  wrongElements: number;
  first?: WrongElement;
}

function hexOf(element: Buffer): string {
  return `0x${Buffer.from(element).reverse().toString('hex')}`;
}

/** Adds the differences between two buffers of equal length, whose first element has `firstIndex`. */
function tally(into: Comparison, actual: Buffer, expected: Buffer, elementBytes: number, firstIndex: number): void {
  if (actual.equals(expected)) return;
  for (let offset = 0; offset < actual.length; offset++) {
    if (actual[offset] === expected[offset]) continue;
    const start = offset - (offset % elementBytes);
    into.wrongElements++;
    into.first ??= {
      index: firstIndex + start / elementBytes,
      expectedHex: hexOf(expected.subarray(start, start + elementBytes)),
      actualHex: hexOf(actual.subarray(start, start + elementBytes)),
    };
    offset = start + elementBytes - 1;
  }
}

/** Writes patterns to device memory and compares it with them, through one small pinned window. */
export class PatternIo implements Disposable {
  private readonly pinned: HostBuffer;
  private readonly window: Buffer;

  constructor(private readonly device: Device) {
    this.pinned = device.allocatePinned(WINDOW_BYTES);
    this.window = this.pinned.view();
  }

  write(target: Address, bytes: number, { tile, phaseBytes }: Pattern): void {
    // A whole number of tiles, so that the window is filled once and serves every chunk.
    const chunkBytes = Math.min(bytes, WINDOW_BYTES - (WINDOW_BYTES % tile.length));
    this.window.fill(Buffer.concat([tile.subarray(phaseBytes), tile.subarray(0, phaseBytes)]), 0, chunkBytes);
    for (let done = 0; done < bytes; done += chunkBytes) {
      const source = this.pinned.address;
      this.device.copy({
        direction: 'h2d',
        target: target + BigInt(done),
        source,
        bytes: Math.min(chunkBytes, bytes - done),
      });
    }
  }

  /** Adds to `into` the elements that differ from the pattern, numbering them from `firstIndex`. */
  compare(
    into: Comparison,
    source: Address,
    bytes: number,
    pattern: Pattern,
    elementBytes: number,
    firstIndex = 0,
  ): void {
    const { tile, phaseBytes } = pattern;
    for (let done = 0; done < bytes; done += WINDOW_BYTES) {
      const chunkBytes = Math.min(WINDOW_BYTES, bytes - done);
      this.device.copy({
        direction: 'd2h',
        target: this.pinned.address,
        source: source + BigInt(done),
        bytes: chunkBytes,
      });
      for (let offset = 0; offset < chunkBytes; ) {
        const inTile = (phaseBytes + done + offset) % tile.length;
        const expected = tile.subarray(inTile, inTile + chunkBytes - offset);
        const actual = this.window.subarray(offset, offset + expected.length);
        tally(into, actual, expected, elementBytes, firstIndex + (done + offset) / elementBytes);
        offset += expected.length;
      }
    }
  }

  [Symbol.dispose](): void {
    this.pinned[Symbol.dispose]();
  }
}
