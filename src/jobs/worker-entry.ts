import { writeSync } from 'node:fs';
import { type Task, Workbench, type WorkerSettings } from '../bench/workbench.ts';
import { findingsOf, rootCause, ToolError } from '../report/errors.ts';
import { CallError } from '../runtime/call-error.ts';
import { CancelledError, callMonitor } from '../runtime/call-monitor.ts';
import { debugLog } from '../runtime/debug-log.ts';
import { loadBackendOpener } from '../runtime/source.ts';
import { attachToSupervisor } from '../runtime/worker-process.ts';
import type { Failure, Reply, Request } from './protocol.ts';

const STDERR = 2;

const [supervisorPid, settingsJson = ''] = process.argv.slice(2);
attachToSupervisor(Number(supervisorPid));
const settings: WorkerSettings = JSON.parse(settingsJson);
if (settings.debug) callMonitor.observers.push(debugLog((line) => writeSync(STDERR, `${line}\n`)));
const workbenchReady = loadBackendOpener(settings.source).then((open) => new Workbench(settings, open));

function toFailure(thrown: unknown): Failure {
  const error = rootCause(thrown);
  if (error instanceof CancelledError) return { kind: 'findings', findings: [] };
  if (error instanceof CallError) {
    const { call, device, message, meaning } = error;
    if (meaning.timedOut) return { kind: 'hang', call, device, waitedMs: settings.timeoutMs };
    return { kind: 'call', call, device, message, meaning };
  }
  if (settings.debug && !(error instanceof ToolError)) console.error(error);
  return { kind: 'findings', findings: findingsOf(error) };
}

async function perform({ module, name, input }: Request): Promise<Reply> {
  try {
    const task: Task<unknown> = (await import(`../bench/tasks/${module}.ts`))[name];
    return { value: (await task(await workbenchReady, input)) ?? null };
  } catch (error) {
    return { failure: toFailure(error) };
  }
}

let lastTask: Promise<unknown> = Promise.resolve();
process.on('message', (request: Request) => {
  lastTask = lastTask.then(() => perform(request)).then((reply) => process.send?.(reply));
});
process.on('disconnect', () => process.exit(0));
