import type { DataType } from '../../catalog/data-types.ts';

type Element = number | bigint;
type Reader = (bytes: Buffer, offset: number) => Element;

const widened = Buffer.alloc(4);

function readFp16(bytes: Buffer, offset: number): number {
  const bits = bytes.readUInt16LE(offset);
  const sign = bits & 0x8000 ? -1 : 1;
  const exponent = (bits >> 10) & 0x1f;
  const fraction = (bits & 0x3ff) / 0x400;
  if (exponent === 0x1f) return fraction === 0 ? sign * Number.POSITIVE_INFINITY : Number.NaN;
  return exponent === 0 ? sign * fraction * 2 ** -14 : sign * (1 + fraction) * 2 ** (exponent - 15);
}

/** It is the upper half of an fp32. */
function readBf16(bytes: Buffer, offset: number): number {
  widened.writeUInt16LE(bytes.readUInt16LE(offset), 2);
  return widened.readFloatLE(0);
}

/** The types whose values can be compared, and how to read one. */
export const ELEMENT_READERS: Partial<Record<DataType, Reader>> = {
  fp16: readFp16,
  bf16: readBf16,
  fp32: (bytes, offset) => bytes.readFloatLE(offset),
  fp64: (bytes, offset) => bytes.readDoubleLE(offset),
  int8: (bytes, offset) => bytes.readInt8(offset),
  int16: (bytes, offset) => bytes.readInt16LE(offset),
  int32: (bytes, offset) => bytes.readInt32LE(offset),
  int64: (bytes, offset) => bytes.readBigInt64LE(offset),
  uint8: (bytes, offset) => bytes.readUInt8(offset),
  uint16: (bytes, offset) => bytes.readUInt16LE(offset),
  uint32: (bytes, offset) => bytes.readUInt32LE(offset),
  uint64: (bytes, offset) => bytes.readBigUInt64LE(offset),
};

/** Infinite when only one of them is finite, or they are unlike infinities. NaN matches NaN. */
export function distance(actual: Element, expected: Element): number {
  if (typeof actual === 'bigint' && typeof expected === 'bigint') return Math.abs(Number(actual - expected));
  if (Object.is(actual, expected)) return 0;
  const difference = Math.abs(Number(actual) - Number(expected));
  return Number.isNaN(difference) ? Number.POSITIVE_INFINITY : difference;
}
