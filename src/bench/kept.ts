import type { Workbench } from './workbench.ts';

/** What an earlier task kept under that name. */
export function requireKept<Kept extends Disposable>(workbench: Workbench, name: string): Kept {
  const kept = workbench.find<Kept>(name);
  if (!kept) throw new Error(`${name} was not set up`);
  return kept;
}
