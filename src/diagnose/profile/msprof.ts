import { CORE_METRICS, PROFILER_SOURCES, type ProfilerSettings, type ProfilerSource } from '../../catalog/profiler.ts';
import { shellQuote } from '../../report/text.ts';

/** What `msprof` collects unless it is told not to. */
const ON_BY_DEFAULT: ProfilerSource[] = ['acl-api', 'task-time', 'aicore-metrics'];

export function exportArguments(folder: string): string[] {
  return ['--export=on', `--output=${folder}`];
}

/** The line that turns the raw data in or below `folder` into CSV files. */
export function exportCommand(folder: string): string {
  return ['msprof', ...exportArguments(folder)].map(shellQuote).join(' ');
}

/** The line that profiles another program with these settings. */
export function collectCommand({ folder, sources, metrics }: ProfilerSettings, program: string[]): string {
  const switches = [...new Set([...sources, ...ON_BY_DEFAULT])].map(
    (source) => `${PROFILER_SOURCES[source].msprofSwitch}=${sources.includes(source) ? 'on' : 'off'}`,
  );
  const { msprofName } = CORE_METRICS[metrics];
  if (msprofName) switches.push(`--aic-metrics=${msprofName}`);
  return ['msprof', `--output=${folder}`, ...switches, ...program].map(shellQuote).join(' ');
}
