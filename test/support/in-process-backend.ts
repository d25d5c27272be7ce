import { locateInstall } from '../../src/install/locate.ts';
import { loadMachine } from '../../src/model/machines.ts';
import { openBackend } from '../../src/runtime/ascend/open.ts';
import { loadSharedObjects } from '../../src/runtime/shared-objects.ts';
import { parseFault } from '../../src/sim/faults.ts';
import { prepareSimulation } from '../../src/sim/simulation.ts';

/** The Ascend backend on the simulator, in the test's own process. A process can do this once. */
export async function openInProcess({ machine = 'a2', faults = [], waits = { timeoutMs: 60_000 } } = {}) {
  const options = { machine: loadMachine(machine), cann: '9' as const, faults: faults.map(parseFault), node: 0 };
  const { root, env } = await prepareSimulation(options);
  Object.assign(process.env, env);
  const install = locateInstall({ root, env: {} });
  // It is too late to set LD_LIBRARY_PATH, so what the libraries need by bare name is loaded ahead of them.
  const folders = [install.driver, install.cann].flatMap((part) => part?.libraryDirectories ?? []);
  loadSharedObjects(folders, ['libascend_hal.so', 'libruntime.so', 'libhcomm.so']);
  return openBackend({ kind: 'ascend', install }, waits);
}
