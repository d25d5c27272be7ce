import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { accessSync, constants } from 'node:fs';
import { delimiter, join } from 'node:path';
import { DEFAULT_TOP, digestExports } from '../../diagnose/profile/digest.ts';
import { exportArguments, exportCommand } from '../../diagnose/profile/msprof.ts';
import { listFolder } from '../../install/host.ts';
import { locateInstall, workerEnvironment } from '../../install/locate.ts';
import { within } from '../../jobs/waiting.ts';
import { messageOf } from '../../report/errors.ts';
import { type Finding, infoFinding, warningFinding } from '../../report/findings.ts';
import { shellQuote } from '../../report/text.ts';
import { formatDuration } from '../../report/units.ts';
import type { Context } from '../shared/command.ts';
import { hostFor } from '../shared/session.ts';

const KEPT_OUTPUT_CHARACTERS = 500;
const STOPPED = 'the run was stopped';

interface Msprof {
  path: string;
  env: NodeJS.ProcessEnv;
}

/** The profiler makes one of these for each process, and tells nobody its name. */
export function rawFoldersIn(folder: string): string[] {
  return listFolder(folder)
    .filter((name) => name.startsWith('PROF_'))
    .map((name) => join(folder, name));
}

function isRunnable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** The install's own comes first, since it matches the data. */
async function findMsprof({ global }: Context): Promise<Msprof | undefined> {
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
async function runExport({ path, env }: Msprof, rawFolder: string, { global, signal }: Context): Promise<void> {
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

function exportAdvice(folder: string): string {
  return `Export and summarise it with: ${exportCommand(folder)} && ascend-rt profile summary ${shellQuote(folder)}`;
}

function notExported(folder: string, reason: string, make = infoFinding): Finding {
  return make(
    'profile-not-exported',
    `the profiler's data in ${folder} was not exported: ${reason}`,
    exportAdvice(folder),
  );
}

function noData({ report }: Context, folder: string): Finding {
  if (report.simulated) {
    const message = "the simulator checked the profiler's calls, but it invents no profiler data";
    return infoFinding('no-profiler-data', message, `On hardware it is exported with: ${exportCommand(folder)}`);
  }
  return warningFinding('no-profiler-data', `the profiler ran, but left no PROF_ folder in ${folder}`);
}

/** Exports and summarises the raw folders that this run made, or says how to. A failure here leaves the status alone. */
export async function addVendorData(context: Context, folder: string, rawFolders: string[]): Promise<void> {
  const { report, signal, progress } = context;
  if (report.environment.nodes.length > 1 && !report.simulated) {
    report.findings.push(notExported(folder, 'the other nodes each hold their own part of it'));
  }
  if (rawFolders.length === 0) {
    report.findings.push(noData(context, folder));
    return;
  }
  const msprof = signal.aborted ? undefined : await findMsprof(context);
  if (!msprof) {
    report.findings.push(notExported(folder, signal.aborted ? STOPPED : 'msprof is not installed here'));
    return;
  }
  try {
    for (const rawFolder of rawFolders) {
      progress(`exporting ${rawFolder}`);
      await runExport(msprof, rawFolder, context);
    }
    // Clean-ups are always awaited, so this one has to notice Ctrl-C by itself.
    const stopped = once(signal, 'abort').then(() => Promise.reject(signal.reason));
    const { rows, findings } = await Promise.race([digestExports(rawFolders, DEFAULT_TOP, progress), stopped]);
    report.results = report.results.concat(rows);
    report.findings.push(...findings);
  } catch (error) {
    report.findings.push(notExported(folder, signal.aborted ? STOPPED : messageOf(error), warningFinding));
  }
}
