import { COLLECTIVE_NAMES, COLLECTIVES, type CollectiveName } from './collectives.ts';
import type { DataType, ReduceOp } from './data-types.ts';
import { type SocFamily, socFamily } from './socs.ts';

/** The types that one collective takes, each with its reduce operators (none for a collective that only copies). */
export type TypeSupport = Partial<Record<DataType, readonly ReduceOp[]>>;

export interface CollectiveLimits {
  types: TypeSupport;
  maxRanks?: number;
  singleNode?: boolean;
}

/** What a backend's collectives can do, as plain data so that a worker can send it to the coordinator. */
export interface CollectiveSupport {
  /** Who has these limits, for messages: a SoC or a plugin. */
  subject: string;
  collectives: Partial<Record<CollectiveName, CollectiveLimits>>;
  /** Collectives that the library in use lacks, each with the reason. */
  unavailable?: Partial<Record<CollectiveName, string>>;
  /** The device counts that one node may bring; absent when any will do. */
  ranksPerNode?: readonly number[];
  singleNode?: boolean;
}

export interface CollectiveRequest {
  collective: CollectiveName;
  dataType: DataType;
  op: ReduceOp | null;
  ranks: number;
  nodes: number;
}

const ALL_OPS: ReduceOp[] = ['sum', 'prod', 'max', 'min'];
const NO_PROD: ReduceOp[] = ['sum', 'max', 'min'];

export function typesWith(types: readonly DataType[], ops: readonly ReduceOp[]): TypeSupport {
  return Object.fromEntries(types.map((type) => [type, ops]));
}

const COPY_910A: DataType[] = [
  ...(['int8', 'int16', 'int32', 'int64', 'uint8', 'uint16', 'uint32', 'uint64'] as const),
  ...(['fp16', 'fp32', 'fp64'] as const),
];
const COPY_A2: DataType[] = [...COPY_910A, 'bf16'];
const REDUCE_A2: TypeSupport = {
  ...typesWith(['int8', 'int32', 'int64', 'fp16', 'fp32'], ALL_OPS),
  ...typesWith(['int16', 'bf16'], NO_PROD),
};

interface FamilyRules {
  copyTypes: DataType[];
  reduceTypes: TypeSupport;
  /** Where a collective departs from the family's rule; `null` when the family lacks it. */
  exceptions: Partial<Record<CollectiveName, Partial<CollectiveLimits> | null>>;
  ranksPerNode?: number[];
  singleNode?: boolean;
}

function upTo(count: number): number[] {
  return Array.from({ length: count }, (_, index) => index + 1);
}

const AT_MOST_FOUR = { maxRanks: 4 };
const RULES: Record<Exclude<SocFamily, '310b'>, FamilyRules> = {
  '910a': {
    copyTypes: COPY_910A,
    reduceTypes: typesWith(['int8', 'int32', 'int64', 'fp16', 'fp32'], ALL_OPS),
    exceptions: { alltoallvc: null, allgatherv: null, reducescatterv: null },
    ranksPerNode: [1, 2, 4, 8],
  },
  '310p': {
    copyTypes: COPY_910A,
    reduceTypes: { ...typesWith(['int8', 'int32', 'fp16', 'fp32'], ALL_OPS), int16: ['sum'] },
    exceptions: {
      ...{ reduce: null, broadcast: null, scatter: null, alltoallvc: null, sendrecv: null, barrier: null },
      ...{ alltoall: AT_MOST_FOUR, alltoallv: AT_MOST_FOUR, allgatherv: AT_MOST_FOUR },
      reducescatterv: { ...AT_MOST_FOUR, types: typesWith(['int16', 'fp16', 'fp32'], ['sum']) },
    },
    singleNode: true,
  },
  a2: {
    copyTypes: COPY_A2,
    reduceTypes: REDUCE_A2,
    exceptions: { reducescatterv: { types: typesWith(['int8', 'int16', 'int32', 'fp16', 'fp32', 'bf16'], NO_PROD) } },
    // The 16-device A2 box is two groups of eight on one host.
    ranksPerNode: upTo(16),
  },
  a3: {
    copyTypes: COPY_A2,
    reduceTypes: REDUCE_A2,
    exceptions: {
      allgatherv: { singleNode: true },
      reducescatterv: { singleNode: true, types: typesWith(Object.keys(REDUCE_A2) as DataType[], NO_PROD) },
    },
    ranksPerNode: upTo(16),
  },
  '950': {
    copyTypes: [...COPY_A2, 'hif8', 'fp8e4m3', 'fp8e5m2', 'fp8e8m0'],
    reduceTypes: { ...REDUCE_A2, ...typesWith(['uint64', 'fp64'], ALL_OPS) },
    exceptions: { reducescatterv: { types: REDUCE_A2 } },
    ranksPerNode: upTo(8),
  },
};

/** What HCCL documents for a SoC. A chip newer than this table is given the newest rules, and HCCL has the last word. */
export function hcclSupport(socName: string | null): CollectiveSupport {
  const subject = socName ?? 'this SoC';
  const family = socFamily(socName);
  if (family === '310b') return { subject, collectives: {} };
  const { copyTypes, reduceTypes, exceptions, ranksPerNode, singleNode } = RULES[family ?? '950'];
  const collectives: CollectiveSupport['collectives'] = {};
  for (const name of COLLECTIVE_NAMES) {
    if (exceptions[name] === null) continue;
    const types = COLLECTIVES[name].reduces ? reduceTypes : typesWith(copyTypes, []);
    collectives[name] = { types, ...exceptions[name] };
  }
  return { subject, collectives, ranksPerNode: family && ranksPerNode, singleNode };
}

/** Why no communicator can have this shape, or `undefined` when one can. */
export function whyGroupUnsupported(support: CollectiveSupport, ranksOnEachNode: number[]): string | undefined {
  if (support.singleNode && ranksOnEachNode.length > 1) return `${support.subject} communicates within one node only`;
  const allowed = support.ranksPerNode;
  const refused = allowed && ranksOnEachNode.find((ranks) => !allowed.includes(ranks));
  if (allowed === undefined || refused === undefined) return undefined;
  const counts = allowed.length === allowed.at(-1) ? `1 to ${allowed.length}` : allowed.join(', ');
  return `${support.subject} takes ${counts} ranks on a node, not ${refused}`;
}

/** Why this call cannot be made, or `undefined` when it can. */
export function whyUnsupported(support: CollectiveSupport, request: CollectiveRequest): string | undefined {
  const { subject } = support;
  const { collective, dataType, op, ranks, nodes } = request;
  const limits = support.collectives[collective];
  const unavailable = support.unavailable?.[collective];
  if (unavailable || !limits) return unavailable ?? `${subject} has no ${collective}`;
  if (ranks > (limits.maxRanks ?? ranks)) return `${subject} runs ${collective} on at most ${limits.maxRanks} ranks`;
  if (limits.singleNode && nodes > 1) return `${subject} runs ${collective} within one node only`;
  if (collective === 'sendrecv' && ranks < 2) return 'sendrecv needs two ranks, as a rank cannot send to itself';
  const ops = limits.types[dataType];
  if (!ops) return `${subject} has no ${collective} of ${dataType}; it takes ${Object.keys(limits.types).join(', ')}`;
  if (op && !ops.includes(op))
    return `${subject} has no ${op} ${collective} of ${dataType}; it takes ${ops.join(', ')}`;
  return undefined;
}
