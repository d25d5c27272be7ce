import { readFileSync, readlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { orNull } from '../../install/host.ts';
import type { MpiLibrary } from '../../runtime/mpi.ts';

const LIBRARY_NAMES = {
  mpich: ['libmpich.so.12', 'libmpi.so.12', 'libmpi.so'],
  openmpi: ['libmpi.so.40', 'libmpi.so.20', 'libmpi.so'],
};
const DAEMONS = ['hydra_pmi_proxy', 'orted', 'orterun', 'prted', 'prterun', 'prte'];
/** A shell script or npx may stand between the launcher and us. */
const MAX_ANCESTORS = 8;

function parentOf(pid: number): number {
  return Number(/^PPid:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]);
}

/** Where the MPI that started us is installed. */
function launcherPrefix(): string | null {
  for (let pid = process.ppid, depth = 0; pid > 0 && depth < MAX_ANCESTORS; pid = parentOf(pid), depth++) {
    const program = readlinkSync(`/proc/${pid}/exe`);
    if (DAEMONS.includes(basename(program))) return dirname(dirname(program));
  }
  return null;
}

/** The launcher's own library comes first: that of another install would not know how to reach it. */
export function mpiLibraryFor(flavor: MpiLibrary['flavor'], env: NodeJS.ProcessEnv): MpiLibrary {
  const names = LIBRARY_NAMES[flavor];
  const inPrefix = (prefix: string | null | undefined): string[] =>
    prefix ? ['lib', 'lib64'].flatMap((folder) => names.map((name) => join(prefix, folder, name))) : [];
  return { flavor, candidates: [...inPrefix(orNull(launcherPrefix)), ...inPrefix(env.MPI_HOME), ...names] };
}
