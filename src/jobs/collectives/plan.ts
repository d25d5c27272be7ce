import { countForSize } from '../../bench/collectives/shapes.ts';
import { type CollectiveSupport, whyUnsupported } from '../../catalog/collective-support.ts';
import { COLLECTIVES, type CollectiveName } from '../../catalog/collectives.ts';
import { DATA_TYPE_NAMES, DATA_TYPES, type DataType, REDUCE_OPS, type ReduceOp } from '../../catalog/data-types.ts';
import { usageError } from '../../report/errors.ts';
import { range } from '../../report/id-lists.ts';
import { describeSweep, type SweepParameters } from '../../report/rows/collective.ts';
import { type TestRow, testRow } from '../../report/rows/test.ts';
import type { PlannedSweep } from './sweep.ts';

/** What was asked for, before it is known what the devices can do. */
export interface Wishes {
  collectives: readonly CollectiveName[];
  dataTypes: readonly (DataType | 'all')[];
  ops: readonly (ReduceOp | 'all')[];
  root: number;
  inPlace: boolean;
  uneven: boolean;
  allPairs: boolean;
  sizesOf(collective: CollectiveName, ranks: number): number[];
  /** Keep sizes that round to the count of the one before, as `hccl_test`'s table does. */
  keepRepeats?: boolean;
}

export interface Plan {
  sweeps: PlannedSweep[];
  /** What `all` leaves out, each with its reason. */
  skipped: TestRow[];
}

type Shape = Pick<SweepParameters, 'ranks' | 'nodes'>;

/** `all` means what HCCL has on some SoC or this backend has; a Paddle-only type is not worth a line on Ascend. */
function expandTypes(wishes: Wishes, collective: CollectiveName, support: CollectiveSupport): DataType[] {
  if (collective === 'barrier') return ['fp32'];
  if (!wishes.dataTypes.includes('all')) return wishes.dataTypes as DataType[];
  const supported = support.collectives[collective]?.types ?? {};
  return DATA_TYPE_NAMES.filter((type) => type in supported || DATA_TYPES[type].encoding.kind !== 'opaque');
}

function expandOps(wishes: Wishes, collective: CollectiveName, support: CollectiveSupport): (ReduceOp | null)[] {
  if (!COLLECTIVES[collective].reduces) return [null];
  if (!wishes.ops.includes('all')) return wishes.ops as ReduceOp[];
  const supported = Object.values(support.collectives[collective]?.types ?? {}).flat();
  return REDUCE_OPS.filter((op) => op !== 'avg' || supported.includes(op));
}

function candidatesFor(
  wishes: Wishes,
  collective: CollectiveName,
  shape: Shape,
  support: CollectiveSupport,
): SweepParameters[] {
  const facts = COLLECTIVES[collective];
  const common = {
    collective,
    ...shape,
    inPlace: wishes.inPlace && facts.inPlace === 'allowed',
    root: facts.rooted && wishes.root,
    uneven: (facts.uneven && wishes.uneven) || undefined,
  };
  // Shifts of 1 to p - 1 cover every ordered pair. The ring's is left unsaid, as in other tools' logs.
  const shiftCount = collective === 'sendrecv' && wishes.allPairs ? Math.max(1, shape.ranks - 1) : 1;
  const shifts = range(shiftCount).map((index) => (index === 0 ? undefined : index + 1));
  return expandTypes(wishes, collective, support).flatMap((dataType) =>
    expandOps(wishes, collective, support).flatMap((op) => shifts.map((shift) => ({ ...common, dataType, op, shift }))),
  );
}

function sizesFor(wishes: Wishes, parameters: SweepParameters): number[] {
  if (parameters.collective === 'barrier') return [0];
  const sizes = wishes.sizesOf(parameters.collective, parameters.ranks);
  const counts = sizes.map((size) => countForSize(parameters, size));
  return wishes.keepRepeats ? sizes : sizes.filter((_, index) => counts[index] !== counts[index - 1]);
}

/** Refuses what was asked for by name and cannot be done, and skips what was only part of an `all`. */
export function planSweeps(wishes: Wishes, shape: Shape, support: CollectiveSupport): Plan {
  const maySkip = wishes.collectives.length > 1 || wishes.dataTypes.includes('all') || wishes.ops.includes('all');
  const sweeps: PlannedSweep[] = [];
  const skipped = new Map<string, TestRow>();
  for (const collective of wishes.collectives) {
    for (const parameters of candidatesFor(wishes, collective, shape, support)) {
      const reason = whyUnsupported(support, parameters);
      if (reason === undefined) sweeps.push({ parameters, sizes: sizesFor(wishes, parameters) });
      else if (!maySkip) throw usageError(reason);
      else if (!skipped.has(reason)) skipped.set(reason, testRow(describeSweep(parameters), 'not-applicable', reason));
    }
  }
  // The barrier has no type or operator, so it alone is no answer to a request for one.
  const isOnlyBarrierLeft = skipped.size > 0 && sweeps.every(({ parameters }) => parameters.collective === 'barrier');
  if (sweeps.length === 0 || isOnlyBarrierLeft) throw usageError([...skipped.keys()][0] ?? 'nothing is left to run');
  return { sweeps, skipped: [...skipped.values()] };
}
