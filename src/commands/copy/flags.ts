import type { Command } from 'commander';
import type { SamplingPlan } from '../../bench/sampling.ts';
import { usageError } from '../../report/errors.ts';
import {
  COPY_DIRECTIONS,
  type CopyDirection,
  type CopyMode,
  HOST_MEMORIES,
  type HostMemory,
  involvesHost,
} from '../../report/rows/copy.ts';
import { KIB, MIB, parsePositiveNumber, parseSize } from '../../report/units.ts';
import { addBlockingFlag, type BlockingFlags } from '../shared/blocking.ts';
import { addReferenceFlag, type ReferenceFlags } from '../shared/expectations.ts';
import { flag, listOf, oneOf } from '../shared/flags.ts';
import { addSweepFlags, resolveSweep, type Sweep, type SweepFlags, samplingPlan } from '../shared/sweep.ts';

const DEFAULT_SWEEP: Sweep = { minBytes: 8 * KIB, maxBytes: 32 * MIB, stepFactor: 4 };
const LATENCY_SWEEP: Sweep = { minBytes: 4, maxBytes: 16 * KIB, stepFactor: 16 };
/** Past the size at which links reach their rate, and long enough for the copies of several workers to overlap. */
const ONE_LARGE_SIZE: Sweep = { ...DEFAULT_SWEEP, minBytes: DEFAULT_SWEEP.maxBytes };
/** Smaller, as there are many pairs. Peer links reach their rate from about 2 MiB. */
const MATRIX_SIZE: Sweep = { ...DEFAULT_SWEEP, minBytes: 16 * MIB, maxBytes: 16 * MIB };
const LATENCY_PLAN = { calls: 200, warmupCalls: 20 };
const MAX_OFFSET_BYTES = 2 * MIB;

export interface CopyFlags extends SweepFlags, BlockingFlags, ReferenceFlags {
  direction?: (CopyDirection | 'all')[];
  hostMemory?: (HostMemory | 'all')[];
  synchronous?: boolean;
  latency?: boolean;
  bidirectional?: boolean;
  concurrent?: boolean;
  allPairs?: boolean;
  offset?: number;
  bind: boolean;
  minH2d?: number;
}

/** What the flags ask for, with every default filled in. */
export interface CopyWishes {
  directions: CopyDirection[];
  hostMemories: HostMemory[];
  mode: CopyMode;
  bidirectional: boolean;
  concurrent: boolean;
  allPairs: boolean;
  offsetBytes: number;
  sweep: Sweep;
  plan: SamplingPlan;
}

function offsetSize(text: string): number {
  const bytes = parseSize(text);
  if (bytes > MAX_OFFSET_BYTES) throw usageError(`${text} is past any alignment`, 'Give at most 2M.');
  return bytes;
}

export function addCopyFlags(command: Command): void {
  const directions = listOf(oneOf([...COPY_DIRECTIONS, 'all']));
  const memories = listOf(oneOf([...HOST_MEMORIES, 'all']));
  command
    .description('Time and check copies to, from, within and between devices.')
    .addOption(flag('--direction <list>', `any of ${COPY_DIRECTIONS.join(', ')} (default: all)`, directions))
    .addOption(flag('--host-memory <list>', 'pinned (default), staged, pageable or all', memories));
  addSweepFlags(command, DEFAULT_SWEEP);
  addBlockingFlag(command);
  command
    .option('--synchronous', "use the runtime's blocking copy, and no stream")
    .option('--latency', 'time small copies one by one, each with its wait')
    .option('--bidirectional', 'copy both ways at once')
    .option('--concurrent', 'copy on all devices at once, which exposes a shared PCIe switch')
    .option('--all-pairs', 'a matrix of peer copies, in place of each device to the next')
    .addOption(flag('--offset <bytes>', 'move host buffers this far off their alignment', offsetSize))
    .option('--no-bind', 'do not keep each worker to the CPUs near its device')
    .addOption(flag('--min-h2d <GB/s>', 'exit 5 when an upload of the largest size is slower', parsePositiveNumber));
  addReferenceFlag(command);
}

function expand<Choice extends string>(chosen: (Choice | 'all')[], choices: readonly Choice[]): Choice[] {
  return choices.filter((choice) => chosen.includes('all') || chosen.includes(choice));
}

function modeOf(flags: CopyFlags): CopyMode {
  const [mode = 'queued', other] = (['blocking', 'synchronous', 'latency'] as const).filter((name) => flags[name]);
  if (other) throw usageError(`--${mode} and --${other} each say how to wait for a copy`, 'Keep one of them.');
  return mode;
}

/** Without `--direction`, the flags that suit only some directions choose those. */
function directionsOf(flags: CopyFlags): CopyDirection[] {
  const implied: CopyDirection[] = flags.allPairs ? ['p2p'] : [];
  if (flags.hostMemory || flags.offset !== undefined || (flags.allPairs && flags.minH2d)) implied.push('h2d', 'd2h');
  const directions = expand(flags.direction ?? (implied.length > 0 ? implied : ['all']), COPY_DIRECTIONS);
  if (!flags.bidirectional) return directions;
  if (flags.direction?.includes('d2d')) {
    throw usageError('a copy within one device has no opposite direction', 'Leave out d2d or --bidirectional.');
  }
  // The upload stands for both, as it is paired with a download.
  return [...new Set(directions.flatMap((way) => (way === 'd2d' ? [] : involvesHost(way) ? ['h2d' as const] : [way])))];
}

function refuseContradictions(flags: CopyFlags, { directions, hostMemories, mode }: CopyWishes): void {
  const refuse = (applies: unknown, message: string, advice: string): void => {
    if (applies) throw usageError(message, advice);
  };
  const hasHost = directions.some(involvesHost);
  refuse(flags.hostMemory && !hasHost, '--host-memory concerns only h2d and d2h', 'Add one to --direction.');
  refuse(flags.offset && !hasHost, '--offset concerns only h2d and d2h', 'Add one to --direction.');
  refuse(flags.allPairs && !directions.includes('p2p'), '--all-pairs concerns only p2p', 'Add it to --direction.');
  refuse(
    flags.minH2d && !directions.includes('h2d'),
    '--min-h2d would have nothing to judge',
    'Add h2d to --direction.',
  );
  const isStaged = hostMemories.includes('staged');
  refuse(isStaged && mode === 'synchronous', 'staging is for queued copies', 'Leave out staged or --synchronous.');
  if (!flags.bidirectional) return;
  refuse(mode !== 'queued', `with --${mode} no two copies would overlap`, 'Leave out that or --bidirectional.');
  const needsHost = hostMemories.some((memory) => memory !== 'pinned');
  refuse(needsHost, 'only copies of pinned memory overlap in full', 'Leave out --host-memory or --bidirectional.');
}

function defaultSweepOf(flags: CopyFlags): Sweep {
  if (flags.latency) return LATENCY_SWEEP;
  if (flags.allPairs) return MATRIX_SIZE;
  return flags.concurrent ? ONE_LARGE_SIZE : DEFAULT_SWEEP;
}

export function wishesOf(flags: CopyFlags): CopyWishes {
  const { bidirectional = false, concurrent = false, allPairs = false, offset: offsetBytes = 0 } = flags;
  const { calls, warmupCalls } = samplingPlan(flags);
  const defaults: SamplingPlan = flags.latency ? LATENCY_PLAN : {};
  const wishes: CopyWishes = {
    directions: directionsOf(flags),
    hostMemories: expand(flags.hostMemory ?? ['pinned'], HOST_MEMORIES),
    mode: modeOf(flags),
    ...{ bidirectional, concurrent, allPairs, offsetBytes },
    sweep: resolveSweep(flags, defaultSweepOf(flags)),
    plan: { calls: calls ?? defaults.calls, warmupCalls: warmupCalls ?? defaults.warmupCalls },
  };
  refuseContradictions(flags, wishes);
  return wishes;
}
