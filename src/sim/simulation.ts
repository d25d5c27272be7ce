import { join } from 'node:path';
import type { Machine } from '../model/machine.ts';
import { environmentError, usageError } from '../report/errors.ts';
import { cached, cacheFolder } from './cache.ts';
import { checkFault, encodeFaults } from './fault-encoding.ts';
import type { Fault } from './faults.ts';
import { hostTree } from './host-tree.ts';
import { installTree } from './install-tree.ts';
import { provideLibraries } from './libraries.ts';
import { machineFile } from './machine-file.ts';
import { layOutNode } from './node-layout.ts';
import { type CannGeneration, digest, readSources } from './sources.ts';
import { writeTree } from './tree.ts';

export interface SimulationOptions {
  machine: Machine;
  cann: CannGeneration;
  faults: Fault[];
  /** Which node of a job this is. Several can share one host. */
  node: number;
}

export interface Simulation {
  /** Stands for `/` of the simulated host. */
  root: string;
  /** For each process that loads the libraries. Finding those, and setting LD_LIBRARY_PATH, is up to the caller. */
  env: Record<string, string>;
}

/** The same limit as in `sim/driver/machine.h`. */
const MAX_DEVICES = 64;
const MACHINE_FILE = 'etc/ascend-rt-simulator.conf';

/** Compiles the simulator and lays out its tree, unless the cache has them. There is nothing to clean up afterwards. */
export async function prepareSimulation({ machine, cann, faults, node }: SimulationOptions): Promise<Simulation> {
  if (process.platform !== 'linux') {
    throw environmentError('not-linux', 'the simulator runs on Linux only', 'Run it in a Linux container.');
  }
  if (machine.devices > MAX_DEVICES) throw usageError(`the simulator takes at most ${MAX_DEVICES} devices per node`);
  const sources = readSources();
  for (const fault of faults) checkFault(fault, machine, sources, cann);

  const ownFaults = faults.filter((fault) => (fault.node ?? node) === node);
  const isMissing = (id: number): boolean =>
    ownFaults.some(({ kind, device = id }) => kind === 'missing' && device === id);
  const layout = layOutNode(machine, cann, node, isMissing);
  const cache = cacheFolder();
  const libraries = await provideLibraries(sources, cache);
  const tree = { ...installTree(layout, libraries), ...hostTree(layout), [MACHINE_FILE]: machineFile(layout) };
  const root = await cached(join(cache, `host-${digest(tree)}`), (draft) => writeTree(draft, tree));
  return {
    root,
    env: { ASCEND_RT_SIM_MACHINE: join(root, MACHINE_FILE), ASCEND_RT_SIM_FAULTS: encodeFaults(ownFaults) },
  };
}
