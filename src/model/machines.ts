import { usageError } from '../report/errors.ts';
import { BUILT_IN_MACHINES } from './built-in.ts';
import type { Machine } from './machine.ts';

export type { Machine } from './machine.ts';

export const DEFAULT_MACHINE = 'a2';

export function loadMachine(nameOrFile: string): Machine {
  const machine = BUILT_IN_MACHINES.find(({ name }) => name === nameOrFile.toLowerCase());
  if (machine) return machine;
  const names = BUILT_IN_MACHINES.map(({ name }) => name).join(', ');
  throw usageError(`"${nameOrFile}" is not a known machine`, `Choose one of ${names}.`);
}
