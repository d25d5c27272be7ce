import { COLLECTIVES, type CollectiveName } from '../../catalog/collectives.ts';
import { usageError } from '../../report/errors.ts';
import { MIB } from '../../report/units.ts';
import { type CollectiveFlags, DEFAULT_SWEEP } from './collective-flags.ts';
import { resolveSweep, type Sweep } from './sweep.ts';

const HCCL_TEST_SIZE = 64 * MIB;
const HCCL_TEST_STEPS = 10;
/** Above this, `hccl_test` rounds the ends of a sweep to 512 bytes for each rank. */
const COARSE_FROM_BYTES = 16 * MIB;
const COARSE_UNIT_BYTES = 512;

export function collectiveSweep(flags: CollectiveFlags): Sweep {
  if (!flags.hcclTest) return resolveSweep(flags, DEFAULT_SWEEP);
  const { minbytes = HCCL_TEST_SIZE, maxbytes = HCCL_TEST_SIZE } = flags;
  if (minbytes > maxbytes && (flags.minbytes === undefined || flags.maxbytes === undefined)) {
    throw usageError('with --hccl-test, -b and -e are both 64M unless given', 'Give both of them.');
  }
  const stepBytes = Math.max(1, Math.floor((maxbytes - minbytes) / HCCL_TEST_STEPS));
  return resolveSweep({ ...flags, minbytes, maxbytes }, { minBytes: minbytes, maxBytes: maxbytes, stepBytes });
}

/** Where a size is divided among the ranks, `hccl_test` first makes the sweep's ends and step divide evenly. */
export function alignedToRanks(sweep: Sweep, collective: CollectiveName, ranks: number): Sweep {
  const { sizing } = COLLECTIVES[collective];
  if (sizing !== 'shares' && sizing !== 'blocks') return sweep;
  const floored = (bytes: number): number => {
    const unit = ranks * (bytes > COARSE_FROM_BYTES ? COARSE_UNIT_BYTES : 1);
    return Math.max(ranks, bytes - (bytes % unit));
  };
  const minBytes = floored(sweep.minBytes);
  const stepBytes = sweep.stepBytes && Math.ceil(sweep.stepBytes / ranks) * ranks;
  return { ...sweep, minBytes, maxBytes: Math.max(minBytes, floored(sweep.maxBytes)), stepBytes };
}
