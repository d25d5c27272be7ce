import { DATA_TYPES } from '../../catalog/data-types.ts';
import { distance, ELEMENT_READERS } from './elements.ts';
import type { Tolerance } from './plan.ts';

/** What an output holds before the launch. It is NaN in every float type, so that it passes for no result. */
export const UNWRITTEN_BYTE = 0xff;

const EXACT_BYTES: Tolerance = { dataType: 'uint8', error: 0 };

export interface Comparison {
  elements: number;
  wrongElements: number;
  /** Those of the wrong ones that still hold what the buffer was filled with. */
  unwrittenElements: number;
  /** Among the finite differences. */
  maxError: number;
  /** Values are text, because JSON has no NaN. */
  firstWrong: { index: number; actual: string; expected: string } | null;
}

function isUnwritten(bytes: Buffer, offset: number, length: number): boolean {
  for (let index = offset; index < offset + length; index++) if (bytes[index] !== UNWRITTEN_BYTE) return false;
  return true;
}

/** The two must be equally long, and a whole number of elements. */
export function compareElements(actual: Buffer, expected: Buffer, tolerance = EXACT_BYTES): Comparison {
  const elementBytes = DATA_TYPES[tolerance.dataType].bytes;
  const read = ELEMENT_READERS[tolerance.dataType];
  if (!read) throw new Error(`${tolerance.dataType} cannot be compared`);
  const elements = actual.length / elementBytes;
  const result: Comparison = { elements, wrongElements: 0, unwrittenElements: 0, maxError: 0, firstWrong: null };
  if (actual.equals(expected)) return result;
  for (let offset = 0; offset < actual.length; offset += elementBytes) {
    const got = read(actual, offset);
    const wanted = read(expected, offset);
    const error = distance(got, wanted);
    if (error === 0) continue;
    if (Number.isFinite(error)) {
      result.maxError = Math.max(result.maxError, error);
      if (error <= tolerance.error * (1 + Math.abs(Number(wanted)))) continue;
    }
    result.wrongElements++;
    if (isUnwritten(actual, offset, elementBytes)) result.unwrittenElements++;
    result.firstWrong ??= { index: offset / elementBytes, actual: String(got), expected: String(wanted) };
  }
  return result;
}
