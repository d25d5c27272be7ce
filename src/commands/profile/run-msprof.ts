import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { accessSync, constants } from 'node:fs';
import { delimiter, join } from 'node:path';
import { exportArguments } from '../../diagnose/profile/msprof.ts';
import { orNull } from '../../install/host.ts';
import { locateInstall, workerEnvironment } from '../../install/locate.ts';
import { within } from '../../jobs/waiting.ts';
import { formatDuration } from '../../report/units.ts';
import type { Context } from '../shared/command.ts';
import { hostFor } from '../shared/session.ts';

const KEPT_OUTPUT_CHARACTERS = 500;

export interface Msprof {
  path: string;
  env: NodeJS.ProcessEnv;
}

function isRunnable(path: string): boolean {
  return orNull(() => accessSync(path, constants.X_OK)) !== null;
}

/** The install's own comes first, since it matches the data. */
export async function findMsprof({ global }: Context): Promise<Msprof | undefined> {
  const host = await hostFor(global, 0);
  const install = locateInstall(host, global.cann);
  const installed = ['tools/profiler/bin', 'bin'].flatMap((bin) =>
    install.cann ? join(install.cann.directory, bin) : [],
  );
  const onPath = (host.env.PATH ?? '').split(delimiter).filter(Boolean);
  const path = [...installed, ...onPath].map((folder) => join(folder, 'msprof')).find(isRunnable);
  return path === undefined ? undefined : { path, env: { ...host.env, ...workerEnvironment(host, install) } };
}

/** msprof does its work in Python processes, so it gets a process group of its own, which ends with it. */
export async function runExport({ path, env }: Msprof, rawFolder: string, { global, signal }: Context): Promise<void> {
  const child = spawn(path, exportArguments(rawFolder), { env, detached: true, stdio: ['ignore', 'pipe', 'pipe'] });
  let lastOutput = '';
  for (const output of [child.stdout, child.stderr]) {
    output.setEncoding('utf8').on('data', (text: string) => {
      lastOutput = (lastOutput + text).slice(-KEPT_OUTPUT_CHARACTERS);
    });
  }
  try {
    const ending = await within(global.timeoutMs, once(child, 'close', { signal }));
    if (!ending) throw new Error(`msprof took over ${formatDuration(global.timeoutMs)}`);
    if (ending[0] !== 0)
      throw new Error(`msprof failed: ${lastOutput.trim().split('\n').at(-1) || 'it gave no reason'}`);
  } finally {
    if (child.pid !== undefined) killGroup(child.pid);
  }
}

function killGroup(leaderPid: number): void {
  try {
    process.kill(-leaderPid, 'SIGKILL');
  } catch {
    // All of it has ended already.
  }
}
