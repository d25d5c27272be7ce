import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { runJson, temporaryFolder } from './cli.ts';

export function readTraceEvents(folder) {
  return JSON.parse(readFileSync(join(folder, 'trace.json'), 'utf8')).traceEvents;
}

/** Runs `profile` into a new folder. `line` is what follows `--dir`. */
export async function runProfile(line, options = {}) {
  const folder = join(temporaryFolder(), '性能 data');
  const run = await runJson(['profile', '--dir', folder, ...line.split(' ')], options);
  return { ...run, folder, events: () => readTraceEvents(folder) };
}
