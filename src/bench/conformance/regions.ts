import { randomBytes } from 'node:crypto';
import type { Address } from '../../runtime/backend.ts';
import type { PluginDevice } from '../../runtime/plugin/device.ts';
import { must } from './check.ts';

/** Memory that a test fills and reads whole, and of which the call under test touches a part. */
export interface Region extends Disposable {
  at(offset: number): Address | Uint8Array;
  write(contents: Buffer): void;
  read(): Buffer;
}

export interface DeviceRegion extends Region {
  at(offset: number): Address;
}

/** Odd sizes at odd offsets, which a plugin that moves whole words or pages gets wrong. */
export const SPANS = [
  { offset: 0, bytes: 1 },
  { offset: 1, bytes: 3 },
  { offset: 64, bytes: 256 },
  { offset: 7, bytes: 4097 },
  { offset: 4093, bytes: 262_147 },
];
/** Leaves room after every span. */
export const REGION_BYTES = 272 * 1024;

export function deviceRegion(device: PluginDevice, bytes = REGION_BYTES): DeviceRegion {
  const buffer = device.allocate(bytes);
  return {
    at: (offset) => buffer.address + BigInt(offset),
    write: (source) => device.copy({ direction: 'h2d', target: buffer.address, source, bytes }),
    read(): Buffer {
      const target = Buffer.alloc(bytes);
      device.copy({ direction: 'd2h', target, source: buffer.address, bytes });
      return target;
    },
    [Symbol.dispose]: () => buffer[Symbol.dispose](),
  };
}

export function hostRegion(device: PluginDevice, pinned: boolean): Region {
  const buffer = pinned ? device.allocatePinned(REGION_BYTES) : undefined;
  const view = buffer?.view() ?? Buffer.alloc(REGION_BYTES);
  return {
    at: (offset) => view.subarray(offset),
    write: (contents) => view.set(contents),
    read: () => view,
    [Symbol.dispose]: () => buffer?.[Symbol.dispose](),
  };
}

/** Runs `act`, which is to put `wanted` at `offset`, and demands that nothing else in the region changes. */
export function requireExactWrite(what: string, target: Region, offset: number, wanted: Buffer, act: () => void): void {
  const expected = randomBytes(target.read().length);
  // The opposite of what is wanted, so that a byte left unwritten can never look right.
  expected.set(
    wanted.map((byte) => ~byte),
    offset,
  );
  target.write(expected);
  act();
  expected.set(wanted, offset);
  const actual = target.read();
  if (actual.equals(expected)) return;
  const first = actual.findIndex((byte, index) => byte !== expected[index]) - offset;
  const effect =
    first >= 0 && first < wanted.length ? `left byte ${first} wrong` : `changed byte ${first}, outside them`;
  const advice = 'It must write exactly the bytes asked for, at any size and alignment.';
  must(false, `${what} of ${wanted.length} bytes at offset ${offset} ${effect}`, advice);
}
