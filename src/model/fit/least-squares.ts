import { itemAt } from '../../report/collections.ts';

const MAX_PASSES = 5000;
const SETTLED = 1e-7;

/** One equation: the sum of `slopes` times the unknowns should come to `target`. */
export interface Equation {
  slopes: number[];
  target: number;
  weight: number;
}

export interface Unknown {
  start: number;
  min: number;
  max: number;
  /** The weight of a further equation that says that the unknown is 1. It settles what the others leave open. */
  pull: number;
}

function dot(a: readonly number[], b: readonly number[]): number {
  return a.reduce((total, value, index) => total + value * itemAt(b, index), 0);
}

/** Weighted least squares within bounds, by coordinate descent on the normal equations. */
export function solveWithinBounds(equations: readonly Equation[], unknowns: readonly Unknown[]): number[] {
  const columns = unknowns.map((_, index) => equations.map(({ slopes }) => itemAt(slopes, index)));
  const targets = equations.map(({ target }) => target);
  const normal = columns.map((column) => {
    const weighted = column.map((slope, index) => slope * itemAt(equations, index).weight);
    return { products: columns.map((other) => dot(weighted, other)), target: dot(weighted, targets) };
  });
  const values = unknowns.map(({ start }) => start);
  for (let pass = 0; pass < MAX_PASSES; pass++) {
    let largestMove = 0;
    for (const [index, { min, max, pull }] of unknowns.entries()) {
      const { products, target } = itemAt(normal, index);
      const [own, before] = [itemAt(products, index), itemAt(values, index)];
      if (own === 0) continue;
      const others = dot(products, values) - own * before;
      const after = Math.min(max, Math.max(min, (target - others + pull) / (own + pull)));
      largestMove = Math.max(largestMove, Math.abs(after - before));
      values[index] = after;
    }
    if (largestMove < SETTLED) break;
  }
  return values;
}
