/** How an element's bits are read. Only integers and floats can be reduced; `opaque` ones are just moved. */
export type Encoding =
  | { kind: 'integer'; signed: boolean }
  | { kind: 'float'; exponentBits: number; fractionBits: number }
  | { kind: 'opaque' };

export interface DataTypeFacts {
  bytes: number;
  encoding: Encoding;
  /** Other spellings, from `hccl_test`, nccl-tests and PyTorch. */
  aliases?: readonly string[];
}

export type DataType =
  | 'int8'
  | 'int16'
  | 'int32'
  | 'int64'
  | 'uint8'
  | 'uint16'
  | 'uint32'
  | 'uint64'
  | 'fp16'
  | 'bf16'
  | 'fp32'
  | 'fp64'
  | 'int128'
  | 'hif8'
  | 'fp8e4m3'
  | 'fp8e5m2'
  | 'fp8e8m0'
  | 'bool'
  | 'complex64'
  | 'complex128';

const SIGNED: Encoding = { kind: 'integer', signed: true };
const UNSIGNED: Encoding = { kind: 'integer', signed: false };
const OPAQUE: Encoding = { kind: 'opaque' };

function float(exponentBits: number, fractionBits: number): Encoding {
  return { kind: 'float', exponentBits, fractionBits };
}

export const DATA_TYPES: Record<DataType, DataTypeFacts> = {
  int8: { bytes: 1, encoding: SIGNED },
  int16: { bytes: 2, encoding: SIGNED },
  int32: { bytes: 4, encoding: SIGNED, aliases: ['int'] },
  int64: { bytes: 8, encoding: SIGNED },
  uint8: { bytes: 1, encoding: UNSIGNED },
  uint16: { bytes: 2, encoding: UNSIGNED },
  uint32: { bytes: 4, encoding: UNSIGNED },
  uint64: { bytes: 8, encoding: UNSIGNED },
  fp16: { bytes: 2, encoding: float(5, 10), aliases: ['half', 'float16'] },
  bf16: { bytes: 2, encoding: float(8, 7), aliases: ['bfp16', 'bfloat16'] },
  fp32: { bytes: 4, encoding: float(8, 23), aliases: ['float', 'float32'] },
  fp64: { bytes: 8, encoding: float(11, 52), aliases: ['double', 'float64'] },
  int128: { bytes: 16, encoding: OPAQUE },
  hif8: { bytes: 1, encoding: OPAQUE },
  fp8e4m3: { bytes: 1, encoding: OPAQUE, aliases: ['f8e4m3'] },
  fp8e5m2: { bytes: 1, encoding: OPAQUE, aliases: ['f8e5m2'] },
  fp8e8m0: { bytes: 1, encoding: OPAQUE },
  bool: { bytes: 1, encoding: OPAQUE },
  complex64: { bytes: 8, encoding: OPAQUE },
  complex128: { bytes: 16, encoding: OPAQUE },
};

export const DATA_TYPE_NAMES = Object.keys(DATA_TYPES) as DataType[];

export function findDataType(spelling: string): DataType | undefined {
  const wanted = spelling.trim().toLowerCase();
  return DATA_TYPE_NAMES.find((name) => name === wanted || DATA_TYPES[name].aliases?.includes(wanted));
}

export const REDUCE_OPS = ['sum', 'prod', 'max', 'min', 'avg'] as const;
export type ReduceOp = (typeof REDUCE_OPS)[number];

export function findReduceOp(spelling: string): ReduceOp | undefined {
  return REDUCE_OPS.find((op) => op === spelling.trim().toLowerCase());
}
