import { readFileSync } from 'node:fs';

const LIBRARY = 'libruntime_camodel.so';

/** Whether a process started with these variables will be on CANN's own simulator. `cannsim record` sets the first. */
export function announcesInstructionSimulator(env: NodeJS.ProcessEnv): boolean {
  return Boolean(env.CAMODEL_LOG_PATH) || (env.LD_PRELOAD ?? '').includes(LIBRARY);
}

/** Whether this process, with CANN loaded, is on it. It takes the place of the real runtime and has no call to ask. */
export function isOnInstructionSimulator(): boolean {
  return announcesInstructionSimulator(process.env) || readFileSync('/proc/self/maps', 'utf8').includes(LIBRARY);
}
