import { join } from 'node:path';
import { type Host, statOf } from '../host.ts';
import type { Install } from '../locate.ts';
import { outputOf } from './run-program.ts';

export interface PythonFacts {
  program: string;
  /** The version of each package that imports, or `null` for one that does not. `null` when Python did not run. */
  packages: Record<string, string | null> | null;
}

/** What CANN's operator compiler imports; each has the same name for pip. */
const PACKAGES = ['numpy', 'decorator', 'sympy', 'scipy', 'attrs', 'psutil'];

const SCRIPT = `
import importlib, sys
for name in sys.argv[1:]:
    try:
        module = importlib.import_module('attr' if name == 'attrs' else name)
        print('package', name, getattr(module, '__version__', 'present'))
    except Exception:
        print('package', name)
`;

/** `null` when this CANN has no operator compiler, and so needs no Python. */
export async function gatherPython(
  host: Host,
  { cann }: Install,
  program: string,
  deadline: AbortSignal,
): Promise<PythonFacts | null> {
  if (!cann || !statOf(join(cann.directory, 'python/site-packages/tbe'))) return null;
  const output = (await outputOf(program, ['-c', SCRIPT, ...PACKAGES], host.env, deadline)) ?? '';
  const lines = [...output.matchAll(/^package (\w+)(?: (\S+))?$/gm)];
  const packages = Object.fromEntries(lines.map(([, name, version]) => [name, version ?? null]));
  return { program, packages: lines.length === PACKAGES.length ? packages : null };
}
