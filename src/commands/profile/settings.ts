import { resolve } from 'node:path';
import type { Command } from 'commander';
import {
  CORE_METRICS_NAMES,
  type CoreMetrics,
  PROFILER_SOURCE_NAMES,
  type ProfilerSettings,
  type ProfilerSource,
} from '../../catalog/profiler.ts';
import { usageError } from '../../report/errors.ts';
import { flag, listOf, oneOf } from '../shared/flags.ts';

const DEFAULT_SOURCES: ProfilerSource[] = ['acl-api', 'task-time', 'aicore-metrics', 'aicpu', 'hccl', 'runtime-api'];
const MAX_PATH_BYTES = 4095;
const REJECTED_CHARACTER = /[\p{Cc}"'\\`%<>|&$;]/u;

export interface ProfilerFlags {
  dir: string;
  collect?: ProfilerSource[];
  metrics?: CoreMetrics;
}

/** Also takes the vendor's own spellings, such as PipeUtilization and task_time. */
function looselyOneOf<Choice extends string>(choices: readonly Choice[]): (text: string) => Choice {
  const letters = (text: string): string =>
    text
      .toLowerCase()
      .replace('isation', 'ization')
      .replace(/[\s_-]/g, '');
  return (text) => choices.find((choice) => letters(choice) === letters(text)) ?? oneOf(choices)(text);
}

export function addProfilerOptions(command: Command): Command {
  const sources = `what the vendor's profiler collects: ${PROFILER_SOURCE_NAMES.join(', ')} (default: ${DEFAULT_SOURCES})`;
  const metrics = `the AI Core counters: ${CORE_METRICS_NAMES.join(', ')} (default: pipe-utilization)`;
  return command
    .option('--dir <folder>', "where the profiler's data and trace.json go", 'ascend_profiling')
    .addOption(flag('--collect <list>', sources, listOf(looselyOneOf(PROFILER_SOURCE_NAMES))))
    .addOption(flag('--metrics <name>', metrics, looselyOneOf(CORE_METRICS_NAMES)));
}

/** The profiler judges the absolute path, so the working directory counts too. */
function acceptedFolder(dir: string): string {
  if (dir === '') throw usageError('--dir is empty', 'Name a folder, or leave it out.');
  const folder = resolve(dir);
  const [rejected] = REJECTED_CHARACTER.exec(folder) ?? [];
  if (rejected) {
    const advice = 'Choose a --dir whose whole path has no quote, backslash, backtick or any of % < > | & $ ;';
    throw usageError(`the profiler rejects ${JSON.stringify(rejected)} in the path ${folder}`, advice);
  }
  if (Buffer.byteLength(folder) > MAX_PATH_BYTES) {
    throw usageError(`the profiler rejects a path of over ${MAX_PATH_BYTES} bytes`, 'Choose a shorter --dir.');
  }
  return folder;
}

export function resolveSettings({ dir, collect = DEFAULT_SOURCES, metrics }: ProfilerFlags): ProfilerSettings {
  const countsCores = collect.includes('aicore-metrics');
  if (metrics && metrics !== 'none' && !countsCores) {
    throw usageError(`--metrics ${metrics} would have no effect`, 'Add aicore-metrics to --collect.');
  }
  return {
    folder: acceptedFolder(dir),
    sources: metrics === 'none' ? collect.filter((source) => source !== 'aicore-metrics') : collect,
    metrics: metrics ?? (countsCores ? 'pipe-utilization' : 'none'),
  };
}
