import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import { usageError } from '../../report/errors.ts';
import { parseDurationMs } from '../../report/units.ts';
import type { Context } from './command.ts';
import { flag } from './flags.ts';

const MIN_INTERVAL_MS = 10;

export interface WatchFlags {
  /** The interval in milliseconds. */
  watch?: number;
}

function intervalMs(text: string): number {
  const durationMs = parseDurationMs(text);
  if (durationMs < MIN_INTERVAL_MS) throw usageError(`"${text}" is too short an interval`, 'Give 10ms or more.');
  return durationMs;
}

export function addWatchFlag(command: Command): void {
  command.addOption(flag('--watch [interval]', 'read again and again, until Ctrl-C', intervalMs).preset('2s'));
}

/** Before any work is done: only a table or JSON lines can be printed over and over. */
export function refuseUnwatchableFormat({ global: { format = 'table' } }: Context, { watch }: WatchFlags): void {
  if (watch === undefined || format === 'table' || format === 'jsonl') return;
  const advice = 'Use --format jsonl, or keep a file up to date with --output.';
  throw usageError(`--watch cannot print ${format} over and over`, advice);
}

/** Fills the report once or, with `--watch`, for ever, printing it each time. */
export async function onceOrWatch(context: Context, { watch }: WatchFlags, fill: () => Promise<void>): Promise<void> {
  if (watch === undefined) return fill();
  for (;;) {
    const nextMs = performance.now() + watch;
    await fill();
    context.signal.throwIfAborted();
    await context.emitSnapshot();
    await sleep(Math.max(0, nextMs - performance.now()));
    context.signal.throwIfAborted();
  }
}
