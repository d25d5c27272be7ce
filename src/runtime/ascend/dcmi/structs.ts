import { textIn } from '../../shared-objects.ts';

/** `text` is a C string in 32 bytes, and `address` the 16 bytes of an IP address. */
type FieldType = 'i32' | 'u32' | 'u64' | 'text' | 'address';

interface Layout {
  size: number;
  fields: Record<string, readonly [offset: number, type: FieldType]>;
}

const CHIP_FIELDS = { chip_type: [0, 'text'], chip_name: [32, 'text'], aicore_cnt: [96, 'u32'] } as const;

/** The fields that are read, under the vendor's names and spellings. */
export const STRUCTS = {
  dcmi_chip_info: { size: 100, fields: CHIP_FIELDS },
  dcmi_chip_info_v2: { size: 132, fields: { ...CHIP_FIELDS, npu_name: [100, 'text'] } },
  dcmi_pcie_info_all: {
    size: 64,
    fields: { domain: [16, 'i32'], bdf_busid: [20, 'u32'], bdf_deviceid: [24, 'u32'], bdf_funcid: [28, 'u32'] },
  },
  dcmi_hbm_info: {
    size: 32,
    fields: { memory_size: [0, 'u64'], memory_usage: [16, 'u64'], temp: [24, 'i32'], bandwith_util_rate: [28, 'u32'] },
  },
  dcmi_get_memory_info_stru: { size: 112, fields: { memory_size: [0, 'u64'], memory_available: [8, 'u64'] } },
  dcmi_ecc_info: {
    size: 28,
    fields: {
      enable_flag: [0, 'i32'],
      single_bit_error_cnt: [4, 'u32'],
      double_bit_error_cnt: [8, 'u32'],
      total_single_bit_error_cnt: [12, 'u32'],
      total_double_bit_error_cnt: [16, 'u32'],
      double_bit_isolated_pages_cnt: [24, 'u32'],
    },
  },
  dcmi_proc_mem_info: { size: 16, fields: { proc_id: [0, 'i32'], proc_mem_usage: [8, 'u64'] } },
  dcmi_ip_addr: { size: 20, fields: { u_addr: [0, 'address'], ip_type: [16, 'i32'] } },
} as const satisfies Record<string, Layout>;

type StructName = keyof typeof STRUCTS;
type FieldValue<Field> = Field extends readonly [number, 'text']
  ? string
  : Field extends readonly [number, 'address']
    ? Buffer
    : number;
export type Struct<Name extends StructName> = {
  [Field in keyof (typeof STRUCTS)[Name]['fields']]: FieldValue<(typeof STRUCTS)[Name]['fields'][Field]>;
};

/** Structs grow from one driver to the next, and no call is told its buffer's size. */
const SPARE_BYTES = 256;

const READERS: Record<FieldType, (buffer: Buffer, offset: number) => number | string | Buffer> = {
  i32: (buffer, offset) => buffer.readInt32LE(offset),
  u32: (buffer, offset) => buffer.readUInt32LE(offset),
  u64: (buffer, offset) => Number(buffer.readBigUInt64LE(offset)),
  text: (buffer, offset) => textIn(buffer.subarray(offset, offset + 32)),
  address: (buffer, offset) => buffer.subarray(offset, offset + 16),
};

export function structBuffer(name: StructName, count = 1): Buffer {
  return Buffer.alloc(STRUCTS[name].size * count + SPARE_BYTES);
}

export function decodeStruct<Name extends StructName>(name: Name, buffer: Buffer, index = 0): Struct<Name> {
  const { size, fields }: Layout = STRUCTS[name];
  const values = Object.entries(fields).map(([field, [offset, type]]) => {
    return [field, READERS[type](buffer, index * size + offset)];
  });
  return Object.fromEntries(values);
}

/** What `fill` writes into a fresh struct. */
export function readStruct<Name extends StructName>(name: Name, fill: (buffer: Buffer) => void): Struct<Name> {
  const buffer = structBuffer(name);
  fill(buffer);
  return decodeStruct(name, buffer);
}
