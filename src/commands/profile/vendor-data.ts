import { execFile } from 'node:child_process';
import { accessSync, constants } from 'node:fs';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { DEFAULT_TOP, digestExports } from '../../diagnose/profile/digest.ts';
import { exportArguments, exportCommand } from '../../diagnose/profile/msprof.ts';
import { listFolder } from '../../install/host.ts';
import { locateInstall, workerEnvironment } from '../../install/locate.ts';
import { messageOf, ToolError } from '../../report/errors.ts';
import { type Finding, infoFinding, warningFinding } from '../../report/findings.ts';
import { shellQuote } from '../../report/text.ts';
import { formatDuration, MIB } from '../../report/units.ts';
import type { Context } from '../shared/command.ts';
import { hostFor } from '../shared/session.ts';

const MAX_OUTPUT_BYTES = 64 * MIB;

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

async function runExport({ path, env }: Msprof, rawFolder: string, { global, signal }: Context): Promise<void> {
  const limits = { timeout: global.timeoutMs, killSignal: 'SIGKILL', maxBuffer: MAX_OUTPUT_BYTES, signal } as const;
  await promisify(execFile)(path, exportArguments(rawFolder), { env, ...limits });
}

function whyExportFailed(error: unknown, { global, signal }: Context): string {
  if (signal.aborted) return 'the run was stopped';
  if (error instanceof ToolError) return error.message;
  const { killed, stdout = '', stderr = '' } = error as { killed?: boolean; stdout?: string; stderr?: string };
  if (killed) return `msprof took over ${formatDuration(global.timeoutMs)}`;
  return `msprof failed: ${(stderr.trim() || stdout.trim() || messageOf(error)).split('\n').at(-1)}`;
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
  if (report.environment.nodes.length > 1) {
    report.findings.push(notExported(folder, "each other node's lies on that node"));
  }
  if (rawFolders.length === 0) {
    report.findings.push(noData(context, folder));
    return;
  }
  const msprof = signal.aborted ? undefined : await findMsprof(context);
  if (!msprof) {
    report.findings.push(notExported(folder, signal.aborted ? 'the run was stopped' : 'msprof is not installed here'));
    return;
  }
  try {
    for (const rawFolder of rawFolders) {
      progress(`exporting ${rawFolder}`);
      await runExport(msprof, rawFolder, context);
    }
    const { rows, findings } = await digestExports(rawFolders, DEFAULT_TOP, progress);
    report.results = report.results.concat(rows);
    report.findings.push(...findings);
  } catch (error) {
    report.findings.push(notExported(folder, whyExportFailed(error, context), warningFinding));
  }
}
