import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { projectRoot } from './cli.ts';

/** A file among the public samples, which are other people's and so live outside the project. */
export function samplePath(...parts) {
  const folder = process.env.ASCEND_RT_SAMPLES ?? resolve(projectRoot, '../shared/samples');
  if (!existsSync(folder)) throw new Error(`no samples in ${folder}; set ASCEND_RT_SAMPLES to their folder`);
  return join(folder, ...parts);
}
