import { type Check, type Subject, should } from './check.ts';
import {
  askDimensions,
  askFlag,
  askSize,
  type DimensionsQuery,
  type FlagQuery,
  listAnswers,
  type SizeQuery,
} from './outputs.ts';

const VERSIONS: SizeQuery[] = ['get_compute_capability', 'get_runtime_version', 'get_driver_version'];
const LIMITS: SizeQuery[] = [
  'get_multi_process',
  'get_max_threads_per_mp',
  'get_max_threads_per_block',
  'get_max_shared_mem_per_block',
  'get_max_blocks_per_mp',
  'get_warp_size',
  'get_max_registers_per_mp',
  'get_vector_width',
];
const DIMENSIONS: DimensionsQuery[] = ['get_max_grid_dim_size', 'get_max_block_dim_size'];
const FEATURES: FlagQuery[] = ['is_float16_supported', 'is_bfloat16_supported', 'is_dnn_supported'];

function sizesOf(name: string, queries: SizeQuery[]): Check {
  const run = ({ device }: Subject): string => listAnswers(device, queries, (query) => askSize(device, query));
  return { name, needsAny: queries, run };
}

function dimensions({ device }: Subject): string {
  return listAnswers(device, DIMENSIONS, (query) => {
    const sizes = askDimensions(device, query);
    should(!sizes.includes(0), `${query} gave ${sizes.join(' x ')}`, 'Give at least 1 for each of the three axes.');
    return sizes.join(' x ');
  });
}

function features({ device }: Subject): string {
  return listAnswers(device, FEATURES, (query) => askFlag(device, query));
}

export const PROPERTY_CHECKS: Check[] = [
  sizesOf('versions', VERSIONS),
  sizesOf('launch limits', LIMITS),
  { name: 'launch dimensions', needsAny: DIMENSIONS, run: dimensions },
  { name: 'features', needsAny: FEATURES, run: features },
];
