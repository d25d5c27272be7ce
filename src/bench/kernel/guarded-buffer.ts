import { createHash } from 'node:crypto';
import { KIB } from '../../report/units.ts';
import type { Address, Device, DeviceBuffer } from '../../runtime/backend.ts';

/** On each side. A multiple of 512, so that the data is aligned as well as an allocation of its own. */
export const GUARD_BYTES = 64 * KIB;

/** Bytes that are no longer what they were. Offsets count from the start of the data, so they may be negative. */
export interface Change {
  bytes: number;
  firstOffset: number;
  lastOffset: number;
}

export function changeBetween(before: Buffer, after: Buffer, baseOffset = 0): Change | null {
  if (before.equals(after)) return null;
  let change: Change | null = null;
  for (let index = 0; index < before.length; index++) {
    if (before[index] === after[index]) continue;
    change ??= { bytes: 0, firstOffset: baseOffset + index, lastOffset: 0 };
    change.bytes++;
    change.lastOffset = baseOffset + index;
  }
  return change;
}

/** Noise that differs from guard to guard, so that a kernel that copies one guard over another is caught too. */
function guardPattern(seed: string): Buffer {
  return createHash('shake128', { outputLength: GUARD_BYTES }).update(seed).digest();
}

/** Device memory with guard bytes straight before its first byte and straight after its last. */
export class GuardedBuffer implements Disposable {
  readonly address: Address;
  private readonly memory: DeviceBuffer;
  private readonly guards: { offset: number; pattern: Buffer }[];

  constructor(
    private readonly device: Device,
    readonly bytes: number,
    seed: number,
  ) {
    this.memory = device.allocate(bytes + 2 * GUARD_BYTES);
    this.address = this.memory.address + BigInt(GUARD_BYTES);
    this.guards = [-GUARD_BYTES, bytes].map((offset) => ({ offset, pattern: guardPattern(`${seed} ${offset}`) }));
    for (const { offset, pattern } of this.guards) this.write(pattern, offset);
  }

  write(source: Buffer, offset = 0): void {
    this.device.copy({ direction: 'h2d', target: this.address + BigInt(offset), source, bytes: source.length });
  }

  read(offset = 0, bytes = this.bytes): Buffer {
    const target = Buffer.alloc(bytes);
    this.device.copy({ direction: 'd2h', target, source: this.address + BigInt(offset), bytes });
    return target;
  }

  strayWrites(): Change[] {
    return this.guards.flatMap(
      ({ offset, pattern }) => changeBetween(pattern, this.read(offset, GUARD_BYTES), offset) ?? [],
    );
  }

  [Symbol.dispose](): void {
    this.memory[Symbol.dispose]();
  }
}
