import type { Command, Option } from 'commander';
import type { SamplingPlan } from '../../bench/sampling.ts';
import { usageError } from '../../report/errors.ts';
import { formatBytes, parsePositiveNumber, parseSize } from '../../report/units.ts';
import { flag, integer } from './flags.ts';

const MAX_SIZES = 100_000;
const MAX_CALLS = 1_000_000_000;

/** Under `hccl_test`'s long names. */
export interface SweepFlags {
  minbytes?: number;
  maxbytes?: number;
  stepbytes?: number;
  stepfactor?: number;
  iters?: number;
  warmup_iters?: number;
}

/** A `stepFactor` wins over `stepBytes`, as in `hccl_test`. */
export interface Sweep {
  minBytes: number;
  maxBytes: number;
  stepFactor?: number;
  stepBytes?: number;
}

function positiveSize(text: string): number {
  const bytes = parseSize(text);
  if (bytes < 1) throw usageError('a size of 0 measures nothing', 'Give at least 1 byte.');
  return bytes;
}

function stepSize(text: string): number {
  const bytes = parseSize(text);
  if (bytes < 1) throw usageError('a step of 0 would never end', 'To repeat one size, use -n or --duration.');
  return bytes;
}

function stepFactor(text: string): number {
  const factor = parsePositiveNumber(text);
  if (factor <= 1)
    throw usageError(`a factor of ${text} would never reach the last size`, 'Give one above 1, such as 2.');
  return factor;
}

export function addSweepFlags(command: Command, defaults: Sweep): void {
  const [first, last] = [defaults.minBytes, defaults.maxBytes].map(formatBytes);
  const options: Option[] = [
    flag('-b, --minbytes <size>', `the first size (default: ${first})`, positiveSize),
    flag('-e, --maxbytes <size>', `the last size (default: ${last})`, positiveSize),
    flag('-f, --stepfactor <factor>', `multiply each size by this (default: ${defaults.stepFactor})`, stepFactor),
    flag('-i, --stepbytes <size>', 'add this to each size instead', stepSize),
    flag(
      '-n, --iters <calls>',
      'timed calls at each size (default: until the median is steady)',
      integer(1, MAX_CALLS),
    ),
    flag('-w, --warmup_iters <calls>', 'untimed calls before them (default: one batch)', integer(0, MAX_CALLS)),
  ];
  for (const option of options) command.addOption(option);
}

/** One end given alone moves the other only as far as it must. */
export function resolveSweep({ minbytes, maxbytes, stepbytes, stepfactor }: SweepFlags, defaults: Sweep): Sweep {
  const minBytes = minbytes ?? Math.min(defaults.minBytes, maxbytes ?? defaults.minBytes);
  const maxBytes = maxbytes ?? Math.max(defaults.maxBytes, minBytes);
  if (minBytes > maxBytes) {
    throw usageError(`-b ${formatBytes(minBytes)} is larger than -e ${formatBytes(maxBytes)}`, 'Swap them.');
  }
  const step = stepfactor || stepbytes ? { stepFactor: stepfactor, stepBytes: stepbytes } : defaults;
  const sweep = { minBytes, maxBytes, stepFactor: step.stepFactor, stepBytes: step.stepBytes };
  sweepSizes(sweep);
  return sweep;
}

export function sweepSizes({ minBytes, maxBytes, stepFactor, stepBytes = 1 }: Sweep): number[] {
  const sizes: number[] = [];
  for (
    let size = minBytes;
    size <= maxBytes;
    size = Math.max(size + 1, stepFactor ? Math.floor(size * stepFactor) : size + stepBytes)
  ) {
    if (sizes.length === MAX_SIZES) {
      throw usageError(
        `this sweep has over ${MAX_SIZES.toLocaleString('en-US')} sizes`,
        'Take larger steps with -f or -i.',
      );
    }
    sizes.push(size);
  }
  return sizes;
}

export function samplingPlan({ iters, warmup_iters }: SweepFlags): SamplingPlan {
  return { calls: iters, warmupCalls: warmup_iters };
}
