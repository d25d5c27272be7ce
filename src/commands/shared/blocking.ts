import type { Command } from 'commander';
import { taskModule } from '../../jobs/task-reference.ts';
import type { Context } from './command.ts';
import { addWorkerHooks } from './session.ts';

const blockingTasks = taskModule<typeof import('../../bench/tasks/blocking.ts')>('blocking');

export interface BlockingFlags {
  blocking?: boolean;
}

export function addBlockingFlag(command: Command): void {
  command.option('--blocking', 'wait for the stream after every queued call, and time on the host');
}

/** Must come before the session is opened. */
export function applyBlocking(context: Context, { blocking }: BlockingFlags): void {
  if (blocking) addWorkerHooks(context, { started: (worker) => worker.run(blockingTasks.makeBlocking, undefined) });
}
