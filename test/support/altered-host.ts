import { execFileSync } from 'node:child_process';
import { cpSync, realpathSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { loadMachine } from '../../src/model/machines.ts';
import { parseFault } from '../../src/sim/faults.ts';
import { prepareSimulation } from '../../src/sim/simulation.ts';
import { temporaryFolder } from './cli.ts';

export const DCMI_LIBRARY = 'usr/local/Ascend/driver/lib64/driver/libdcmi.so';

/** A copy of the simulated host without the files named, and the variables that make the tool take it for real. */
export async function alteredHost({ without = [], faults = [], cann = '9' } = {}) {
  const simulation = await prepareSimulation({
    machine: loadMachine('a2'),
    cann,
    faults: faults.map((spec) => parseFault(spec)),
    node: 0,
  });
  const root = realpathSync(temporaryFolder());
  cpSync(simulation.root, root, { recursive: true, verbatimSymlinks: true });
  for (const path of without) rmSync(join(root, path), { recursive: true });
  return { root, env: { ...simulation.env, ASCEND_RT_ROOT: root } };
}

export function compileLibrary(source, path, ...linked) {
  const flags = ['-shared', '-fPIC', '-Wall', '-Wextra', '-Werror', '-Wl,--no-as-needed'];
  execFileSync('cc', [...flags, '-o', path, '-x', 'c', '-', ...linked], { input: source });
}
